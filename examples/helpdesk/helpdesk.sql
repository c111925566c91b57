-- The database of docs/tutorial.md: a help desk, with three made-up customers.

CREATE TABLE schema_migrations (version text PRIMARY KEY);

CREATE TABLE plans (
  id bigserial PRIMARY KEY,
  name text NOT NULL UNIQUE,
  monthly_cents integer NOT NULL
);

CREATE TABLE workspaces (
  id bigserial PRIMARY KEY,
  name text NOT NULL,
  plan_id bigint NOT NULL REFERENCES plans
);

-- One login can belong to several workspaces.
CREATE TABLE users (
  id bigserial PRIMARY KEY,
  email text NOT NULL UNIQUE,
  password_digest text NOT NULL,
  last_workspace_id bigint REFERENCES workspaces
);

CREATE TABLE memberships (
  workspace_id bigint NOT NULL REFERENCES workspaces,
  user_id bigint NOT NULL REFERENCES users,
  role text NOT NULL,
  PRIMARY KEY (workspace_id, user_id)
);

CREATE TABLE sessions (
  id bigserial PRIMARY KEY,
  user_id bigint NOT NULL REFERENCES users,
  ip_address inet NOT NULL
);

CREATE TABLE contacts (
  id bigserial PRIMARY KEY,
  workspace_id bigint NOT NULL REFERENCES workspaces,
  email text NOT NULL,
  UNIQUE (workspace_id, email)
);

CREATE TABLE tickets (
  id bigserial PRIMARY KEY,
  workspace_id bigint NOT NULL REFERENCES workspaces,
  contact_id bigint NOT NULL REFERENCES contacts,
  assignee_id bigint REFERENCES users,
  subject text NOT NULL
);

CREATE TABLE messages (
  id bigserial PRIMARY KEY,
  ticket_id bigint NOT NULL REFERENCES tickets,
  body text NOT NULL
);

CREATE TABLE tags (
  id bigserial PRIMARY KEY,
  workspace_id bigint NOT NULL REFERENCES workspaces,
  name text NOT NULL,
  UNIQUE (workspace_id, name)
);

CREATE TABLE ticket_tags (
  ticket_id bigint NOT NULL REFERENCES tickets,
  tag_id bigint NOT NULL REFERENCES tags,
  PRIMARY KEY (ticket_id, tag_id)
);

-- On a contact or a ticket, whose ids overlap.
CREATE TABLE notes (
  id bigserial PRIMARY KEY,
  notable_type text NOT NULL,
  notable_id bigint NOT NULL,
  body text NOT NULL
);

-- A blob does not say whose it is. Only its attachments do.
CREATE TABLE blobs (
  id bigserial PRIMARY KEY,
  filename text NOT NULL,
  content bytea NOT NULL
);

CREATE TABLE attachments (
  id bigserial PRIMARY KEY,
  message_id bigint NOT NULL REFERENCES messages,
  blob_id bigint NOT NULL REFERENCES blobs
);

-- Written too often for a foreign key.
CREATE TABLE ticket_events (
  id bigserial PRIMARY KEY,
  ticket_id bigint NOT NULL,
  action text NOT NULL
);

-- The rate limiter's. A scope is "workspace:ID".
CREATE TABLE usage_counters (
  scope text NOT NULL,
  metric text NOT NULL,
  used integer NOT NULL,
  PRIMARY KEY (scope, metric)
);

CREATE INDEX ON users (last_workspace_id);
CREATE INDEX ON memberships (user_id);
CREATE INDEX ON sessions (user_id);
CREATE INDEX ON tickets (workspace_id);
CREATE INDEX ON tickets (contact_id);
CREATE INDEX ON tickets (assignee_id);
CREATE INDEX ON messages (ticket_id);
CREATE INDEX ON ticket_tags (tag_id);
CREATE INDEX ON notes (notable_type, notable_id);
CREATE INDEX ON attachments (message_id);
CREATE INDEX ON attachments (blob_id);

INSERT INTO schema_migrations VALUES ('20240108093000'), ('20240521141500'), ('20250203110000');
INSERT INTO plans (name, monthly_cents) VALUES ('Starter', 1900), ('Team', 7900), ('Enterprise', 49900);
INSERT INTO workspaces (name, plan_id) VALUES ('Acme', 2), ('Globex', 2), ('Initech', 1);

-- Sam, a freelancer, works for both Acme and Globex, and last opened Acme.
INSERT INTO users (email, password_digest, last_workspace_id) VALUES
  ('ada@acme.example', md5('ada'), 1),
  ('abe@acme.example', md5('abe'), 1),
  ('gil@globex.example', md5('gil'), 2),
  ('ida@initech.example', md5('ida'), 3),
  ('sam@freelance.example', md5('sam'), 1);
INSERT INTO memberships VALUES
  (1, 1, 'owner'), (1, 2, 'agent'), (2, 3, 'owner'), (3, 4, 'owner'), (1, 5, 'agent'), (2, 5, 'agent');
INSERT INTO sessions (user_id, ip_address) SELECT id, '192.0.2.0'::inet + id FROM users ORDER BY id;

INSERT INTO contacts (workspace_id, email)
  SELECT w.id, format('client%s@%s-clients.example', n, lower(w.name))
  FROM generate_series(1, 5) n, workspaces w ORDER BY n, w.id;
INSERT INTO tags (workspace_id, name)
  SELECT w.id, tag FROM workspaces w, unnest(ARRAY['billing', 'urgent']) tag ORDER BY w.id, tag;
INSERT INTO tickets (workspace_id, contact_id, assignee_id, subject)
  SELECT c.workspace_id, c.id, m.user_id, 'A question from ' || c.email
  FROM contacts c JOIN memberships m USING (workspace_id) ORDER BY c.id, m.user_id;
INSERT INTO ticket_tags
  SELECT t.id, g.id FROM tickets t JOIN tags g USING (workspace_id) WHERE (t.id + g.id) % 2 = 0;
INSERT INTO messages (ticket_id, body)
  SELECT t.id, part || t.subject FROM tickets t, unnest(ARRAY['', 'Re: ']) part ORDER BY t.id, part;
INSERT INTO ticket_events (ticket_id, action)
  SELECT t.id, action FROM tickets t, unnest(ARRAY['opened', 'solved']) action ORDER BY t.id, action;
INSERT INTO notes (notable_type, notable_id, body)
  SELECT 'Contact', id, 'Prefers email to ' || email FROM contacts
  UNION ALL SELECT 'Ticket', id, 'Follow up: ' || subject FROM tickets;
INSERT INTO blobs (filename, content)
  SELECT format('ticket-%s.txt', id), convert_to(subject, 'UTF8') FROM tickets ORDER BY id;
INSERT INTO attachments (message_id, blob_id)
  SELECT min(id), ticket_id FROM messages GROUP BY ticket_id ORDER BY ticket_id;
INSERT INTO usage_counters
  SELECT 'workspace:' || w.id, metric, w.id * 40 FROM workspaces w, unnest(ARRAY['api_calls', 'emails']) metric;
