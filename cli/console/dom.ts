// The little of the DOM that the page uses. TypeScript's own `dom` library would put its globals into every file.
export interface PageNode {
  readonly id: string;
  readonly childNodes: Iterable<PageNode>;
  textContent: string;
  className: string;
  value: string;
  open: boolean;
  addEventListener(event: 'submit', listener: (event: { preventDefault(): void }) => void): void;
  append(...nodes: PageNode[]): void;
  cloneNode(): PageNode;
  focus(options?: { preventScroll: boolean }): void;
  isEqualNode(other: PageNode): boolean;
  remove(): void;
  replaceWith(other: PageNode): void;
}

export interface PageDocument {
  readonly activeElement: PageNode | null;
  readonly hidden: boolean;
  readonly body: PageNode;
  title: string;
  getElementById(id: 'view' | 'status' | 'trouble' | 'heading' | 'search' | 'text'): PageNode;
  getElementById(id: string): PageNode | null;
  querySelectorAll(selector: string): Iterable<PageNode>;
}

export interface PageWindow {
  readonly document: PageDocument;
  readonly location: { readonly hash: string };
  readonly history: {
    readonly state: number | null;
    scrollRestoration: 'auto' | 'manual';
    pushState(state: null, unused: '', url: string): void;
    replaceState(state: number | null, unused: '', url?: string): void;
  };
  readonly localStorage: { getItem(name: string): string | null; setItem(name: string, value: string): void };
  readonly DOMParser: new () => { parseFromString(text: string, type: 'text/html'): PageDocument };
  readonly scrollY: number;
  addEventListener(event: 'popstate' | 'visibilitychange', listener: () => void): void;
  scrollTo(x: number, y: number): void;
}
