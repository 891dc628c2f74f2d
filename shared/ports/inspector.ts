export interface Inspector {
  /** Sends the inspect document to at most 50 hosts, and gives the command id. */
  inspect(hostIds: string[], probeUrl: string): Promise<string>;
}
