import { simulateSeeds } from './simulate.ts';

const [count = 500, first = 1] = process.argv.slice(2).map(Number);
const { counts, failure } = await simulateSeeds(first, count);
console.log(counts);
console.log(failure ?? `Every rule held for seeds ${first} to ${first + count - 1}.`);
process.exitCode = failure ? 1 : 0;
