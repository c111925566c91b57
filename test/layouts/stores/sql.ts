import { createConnection } from 'mysql2/promise';
import pg from 'pg';
import { startMysql } from '../../../cli/local/servers/mysql.js';
import { startPostgres } from '../../../cli/local/servers/postgres.js';
import { createSecrets } from './secrets.js';

const literal = (value) => `'${value}'`;

function definition(table, columns) {
  const entries = Object.entries(columns);
  const keys = entries.filter(([, { parent }]) => parent);
  const parts = [
    ...entries.map(([name, { type }]) => `${name} ${type}`),
    'PRIMARY KEY (id)',
    ...keys.map(([name, { parent }]) => `FOREIGN KEY (${name}) REFERENCES ${parent} (id)`),
  ];
  return `CREATE TABLE ${table} (${parts})`;
}

async function openSql(kind, server, dbname, query, end) {
  const { hostname: host, port, username, password } = new URL(server.url);
  await createSecrets(kind, { host, port: Number(port), dbname, username, password });
  const filled = (row) => Object.entries(row).flatMap(([name, value]) => (value === null ? [] : [[name, `${value}`]]));
  return {
    fill(table, items, columns) {
      const insert = ({ body }) =>
        `INSERT INTO ${table} (${Object.keys(body)}) VALUES (${Object.values(body).map(literal)})`;
      return query([definition(table, columns), ...items.map(insert)].join(';'));
    },
    existing: async (tables) => tables,
    read: async (table) =>
      (await query(`SELECT * FROM ${table}`)).map((row) => ({
        key: `${row.id}`,
        body: Object.fromEntries(filled(row)),
      })),
    clear: (table) => query(`DROP TABLE ${table}`),
    async close() {
      await end();
      await server.stop();
    },
  };
}

// With `settings`, each server is a new one, whatever the environment names.

export async function openPostgres() {
  const server = await startPostgres(console.error, { settings: { jit: 'off' } });
  const client = new pg.Client(server.url);
  await client.connect();
  const query = async (text) => (await client.query(text)).rows;
  return openSql('postgres', server, client.database, query, () => client.end());
}

export async function openMysql() {
  const server = await startMysql(console.error, { settings: {} });
  const client = await createConnection({ uri: server.url, allowPublicKeyRetrieval: true, multipleStatements: true });
  await client.query('CREATE DATABASE public; USE public');
  const query = async (text) => (await client.query(text))[0];
  return openSql('mysql', server, undefined, query, () => client.end());
}
