import { hash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { CACHE } from './support.ts';

/** Maps `group:artifact:version` to the SHA-256 hash of the jar. */
export type Libraries = Record<string, string>;

/** Jedis, Dubbo and their dependencies, whose latest releases run on Java 8. */
const COMMON_LIBRARIES: Libraries = {
  'redis.clients:jedis:8.0.2': '34fb85c67291fd70cee4e2e86240b0c155ea8b998175975e264d86baaf54ffc2',
  'redis.clients.authentication:redis-authx-core:0.2.0':
    '67875cfeb9ff9e8325045b9ac81d709eb6267b475cb8273fdb9139563458056d',
  'org.apache.commons:commons-pool2:2.13.1': 'f77a5060d6936a9144023584232f9de3f2248f1abfe156e9d31795f18770674f',
  'org.slf4j:slf4j-api:2.0.20': '7e1446499b359675d8aabe6af2de86b85e72ae8a2a932c0b40d0e5ba57097439',
  'com.google.code.gson:gson:2.15.0': '96d3dd843dc2911de01cdabcd50064cb9e860353102a0a78c96fd833d396fc7d',
  'org.json:json:20261213': 'a7c05b8479650a14f0cd84efc117682b942d911306960c078f4c4d2cfec31a5c',
  'org.apache.dubbo:dubbo:3.3.8': '253fff11485e56a31be4faa0c1a477f2c04996ed6b40302fd8b156031f9c2372',
  'io.netty:netty-common:4.2.22.Final': '89899df1c280adbc22199d1c3434275a76de449ca168dd4bb6c7d4c81305bf93',
  'io.netty:netty-buffer:4.2.22.Final': 'b87a94d774976f7e72bc4b4487343b5cdef992ff92364407e5559466414e2777',
  'io.netty:netty-transport:4.2.22.Final': '984bbce43cc44c5af00d74b67352d8876900460d7b9c1dde3e95325d0e57af44',
  'io.netty:netty-resolver:4.2.22.Final': '669ac9e6f4ffbad845f43fdf91a9a0bfde7ae25b38c937de689d6f15b0f089c6',
  'io.netty:netty-handler:4.2.22.Final': 'e5c6bafaecba61ed79ef372d2d2b4e4a9615a7e0119f30b6d08338ca506f4b7a',
  'io.netty:netty-handler-proxy:4.2.22.Final': '8516fa7406cae7d685c8600cfe42f0d23fe6e39cf98e2159844d497621128790',
  'io.netty:netty-codec-base:4.2.22.Final': '4104e942e8994741a591f2fc7b31dbbc93e005bd6cce04b66ef710f2a78221dd',
  'io.netty:netty-codec-http:4.2.22.Final': 'be008962f14c6f6f632c36912a4b39acbd82cb3821267dea23c32ce053ff5470',
  'io.netty:netty-codec-http2:4.2.22.Final': 'de49e603ac2151047bfce792d882320717d20ba4682bff120c657e7d6351fd72',
  'io.netty:netty-transport-classes-epoll:4.2.22.Final':
    'dd96173a1dae02f6fad0f5341ca76034b728a8eb5c868e817fe854e5a4d3f8b1',
  'io.netty:netty-transport-native-unix-common:4.2.22.Final':
    'f64e09f8641adaad8bddf9276b359e6574cb51d7f87221fa0f999cae879932bf',
  'org.javassist:javassist:3.33.0-GA': '1620478adc5f4d2eccd356e59513c270f1508bed53ce75deffb3107b7b43db2c',
  'org.apache.dubbo:hessian-lite:4.0.5': '9680163eb2284e49d1b39e2d14903cf08588b5f0aaeeac32e4c6787b41f79fa7',
  'com.alibaba.fastjson2:fastjson2:2.0.67': '4826596715063e3a4f239c50ef2a7e1161ca8aa508ebc25db32ce42f080d30cc',
  'org.yaml:snakeyaml:2.7': '2e194eba45a67dee19a4e272f4a04b18de8054e9f598b094382f6dae0b0e4b5e',
  'com.google.protobuf:protobuf-java:4.37.1': 'fd095d0dfc1823c6278def082433c7d644def7518d81f033f13592b1e3c143b3',
};

export const LATEST_LIBRARIES: Libraries = {
  ...COMMON_LIBRARIES,
  'com.zaxxer:HikariCP:7.1.0': '2be45c641b841e81df87292e181f2c203500c5f0e9a1676f135927387f3cf40b',
  'com.h2database:h2:2.6.260': 'f56d88d44918981255857ae400f0df7f81cc4b085dd93b0aedccd76f76b9dbc7',
  'org.apache.tomcat.embed:tomcat-embed-core:11.0.30':
    '0743278a16033d44e83f70dd26f5a7cfad2d8d7f6068c76cfc3201c89a1323a9',
  'org.apache.tomcat:tomcat-annotations-api:11.0.30':
    '1d1c75142eab38a1626740c69100d51b2fa69decdad6164d7cfb74aa3799d69f',
};

/** The last releases that run on Java 8. */
export const JAVA_8_LIBRARIES: Libraries = {
  ...COMMON_LIBRARIES,
  'com.zaxxer:HikariCP:4.0.3': '7c024aeff1c1063576d74453513f9de6447d8e624d17f8e27f30a2e97688c6c9',
  'com.h2database:h2:2.2.224': 'b9d8f19358ada82a4f6eb5b174c6cfe320a375b5a9cb5a4fe456d623e6e55497',
  'org.apache.tomcat.embed:tomcat-embed-core:10.0.27':
    '7f111a98bacee2df6622b293aa1ef044ab172e65d87f10b02126c2fcf1f32782',
  'org.apache.tomcat:tomcat-annotations-api:10.0.27':
    '80efce34a960953da74ca6b7fafe2fddb57ed9475118a0b6cd10b227f55a7390',
};

export const JEDIS_3: Libraries = {
  'redis.clients:jedis:3.10.0': '84a3914e08810bf6f24f1623695fc8c8262e29e6a5816530af8071a0669a5025',
};

async function downloadJar([coordinates, expectedHash]: [string, string]): Promise<string> {
  const [group, artifact, version] = coordinates.split(':');
  const name = `${artifact}-${version}.jar`;
  const path = `${CACHE}/${name}`;
  if (existsSync(path)) return path;
  const directory = `${group.replaceAll('.', '/')}/${artifact}/${version}`;
  const response = await fetch(`https://repo.maven.apache.org/maven2/${directory}/${name}`);
  if (!response.ok) throw new Error(`Maven Central returned status ${response.status} for ${coordinates}.`);
  const content = await response.bytes();
  const actualHash = hash('sha256', content);
  if (actualHash !== expectedHash) throw new Error(`${name} has SHA-256 ${actualHash}; expected ${expectedHash}.`);
  mkdirSync(CACHE, { recursive: true });
  writeFileSync(`${path}.${process.pid}`, content);
  renameSync(`${path}.${process.pid}`, path);
  return path;
}

/** Downloads from Maven Central the jars that are not cached, and returns the paths of all. */
export function downloadJars(libraries: Libraries): Promise<string[]> {
  return Promise.all(Object.entries(libraries).map(downloadJar));
}
