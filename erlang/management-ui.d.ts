// The globals of the management UI that our page uses.

declare const NAVIGATION: Record<string, unknown>;
declare function dispatcher_add(
  add: (sammy: { get(route: string, show: (this: { params: Record<string, string> }) => void): void }) => void,
): void;
declare function render(requests: Record<string, unknown>, template: string, tab: string): void;
declare function with_update(use: (html: string) => void): void;
declare function authorization_header(): string;
declare function esc(text: string): string;
