import { linkCases } from '../sql/links.js';
import { obstacleCases } from '../sql/obstacles.js';
import { ownershipCases } from '../sql/ownership.js';
import { useMysql } from './fixture.js';

const createDatabase = useMysql();

linkCases(createDatabase);
obstacleCases(createDatabase);
ownershipCases(createDatabase);
