// The globals of the management UI that our page uses.

declare const NAVIGATION: Record<string, unknown>;
/** Empty for all of them. */
declare const current_vhost: string;
declare const timer_interval: number | null;
declare function dispatcher_add(
  add: (sammy: { get(route: string, show: (this: { params: Record<string, string> }) => void): void }) => void,
): void;
declare function render(requests: Record<string, unknown>, template: string, tab: string): void;
declare function authorization_header(): string;
