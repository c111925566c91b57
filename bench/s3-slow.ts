import { besideS3rm } from './s3.js';

// With this much latency, the emulator's CPU is not the limit.
export default besideS3rm(4, 2);
