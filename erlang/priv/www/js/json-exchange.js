// The JSON tab of the management UI. From 4.3 the UI runs only its own templates, so the pages in
// json-exchange/ build their elements themselves.

(function () {
  'use strict';

  const TAB = '#/json-exchange';
  NAVIGATION.JSON = [TAB, 'management'];
  document.head.append(
    Object.assign(document.createElement('link'), { rel: 'stylesheet', href: 'css/json-exchange.css' }),
  );

  /** @param {{ vhost: string, name: string }} [exchange]  without one, the list of them */
  async function show(exchange) {
    // A template that asks for nothing ends the last page's requests, and selects the tab.
    render({}, '404', TAB);
    const main = /** @type {HTMLElement} */ (document.getElementById('main'));
    const root = Object.assign(document.createElement('div'), { id: 'json-exchange' });
    main.replaceChildren(root);
    const left = new AbortController();
    new MutationObserver((_, observer) => {
      if (root.isConnected) return;
      observer.disconnect();
      left.abort();
    }).observe(main, { childList: true });

    const { exchangePage, listPage } = await import('./json-exchange/pages.js');
    root.append(...(await (exchange ? exchangePage(exchange, left.signal) : listPage(TAB, left.signal))));
  }

  dispatcher_add((sammy) => {
    sammy.get(TAB, () => void show());
    sammy.get(`${TAB}/:vhost/:name`, function () {
      void show({ vhost: this.params.vhost, name: this.params.name });
    });
  });

  // An exchange's page must not stay under the name of another vhost.
  document.addEventListener('change', ({ target }) => {
    if (target !== document.getElementById('show-vhost') || !location.hash.startsWith(TAB)) return;
    if (location.hash === TAB) void show();
    else location.hash = TAB;
  });
})();
