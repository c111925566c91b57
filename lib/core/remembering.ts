const MAX_REMEMBERED = 10_000;

/** For field names, which repeat in every item, though a map's keys may not. */
export function remembering<Answer>(work: (name: string) => Answer): (name: string) => Answer {
  const known = new Map<string, Answer>();
  return (name) => {
    const remembered = known.get(name);
    if (remembered !== undefined) return remembered;
    const answer = work(name);
    if (known.size < MAX_REMEMBERED) known.set(name, answer);
    return answer;
  };
}
