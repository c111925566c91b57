import type { Driver } from '../store.js';
import { cognitoCoverage } from './coverage.js';
import { cognitoEraser } from './eraser.js';
import { cognitoInspector } from './inspector.js';
import type { CognitoConfig } from './kind.js';
import { cognitoLinkReader } from './link-reader.js';
import { cognitoSignIn } from './sign-in.js';

export const cognitoDriver: Driver<CognitoConfig> = {
  eraser: cognitoEraser,
  inspector: cognitoInspector,
  coverage: cognitoCoverage,
  signIn: cognitoSignIn,
  linkReader: cognitoLinkReader,
};
