export { Squall, type SquallProps } from './squall.ts';
export { SquallStack } from './stack.ts';
