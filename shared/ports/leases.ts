export interface StoredObject {
  body: string;
  etag: string;
}

export interface ListedObject {
  key: string;
  modifiedAt: number;
}

export interface UploadForm {
  url: string;
  fields: Record<string, string>;
}

/** The bucket where the control plane and the agents meet: leases go out, reports come in. */
export interface LeaseBucket {
  get(key: string): Promise<StoredObject | undefined>;
  /** `expect` is the ETag that must be stored, or null for "absent". Gives the new ETag, or undefined when that did not hold. */
  put(key: string, body: string, expect?: string | null): Promise<string | undefined>;
  list(prefix: string): Promise<ListedObject[]>;
  /** Only the API's role may, and only under `recordings/`. */
  remove(key: string): Promise<void>;
  signRead(key: string): Promise<string>;
  /** A URL that can PUT this body and no other, given the returned headers. */
  signFixedWrite(key: string, body: string): Promise<{ url: string; headers: Record<string, string> }>;
  /** A POST form for objects under the prefix, by default small ones. The uploader sets the `key` field. */
  signUploads(prefix: string, mostBytes?: number): Promise<UploadForm>;
}
