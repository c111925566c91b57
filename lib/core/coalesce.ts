/**
 * Serves the calls that are made in one turn of the microtask queue with one call of `serve`. That call starts after
 * all of them, so none gets an answer that is older than its question, and nothing is kept afterwards.
 */
export function coalesced<Request, Reply>(
  serve: (requests: readonly Request[]) => Promise<Reply>,
): (request: Request) => Promise<Reply> {
  let batch: { readonly requests: Request[]; readonly reply: Promise<Reply> } | undefined;
  return (request) => {
    const requests: Request[] = [];
    batch ??= {
      requests,
      reply: Promise.resolve().then(() => {
        batch = undefined;
        return serve(requests);
      }),
    };
    batch.requests.push(request);
    return batch.reply;
  };
}

/** As `coalesced`, for calls whose arguments are the same as JSON. */
export function deduplicated<Arguments extends unknown[], Reply>(
  call: (...args: Arguments) => Promise<Reply>,
): (...args: Arguments) => Promise<Reply> {
  const pending = new Map<string, Promise<Reply>>();
  return (...args) => {
    const key = JSON.stringify(args);
    const reply =
      pending.get(key) ??
      Promise.resolve().then(() => {
        pending.delete(key);
        return call(...args);
      });
    pending.set(key, reply);
    return reply;
  };
}
