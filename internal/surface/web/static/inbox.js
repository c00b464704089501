// The inbox: moving through the list, and keeping it and the open proposal up to date.
import {fetchJSON, fragment, on, shortcut} from './app.js';
import {restoreDrafts} from './drafts.js';
import {hasEdits, mayLeave} from './edits.js';
import {syncSelection} from './selection.js';

/** @typedef {{state: string, revision: number, outdated: boolean}} Standing */

// Rows can change under a proposal without any change to the proposals. Finding that out rehearses it.
const recheckMillis = 30_000;

/** @param {string} selector */
const find = selector => /** @type {HTMLElement | null} */ (document.querySelector(selector));
const inbox = /** @type {HTMLElement} */ (find('.inbox')), pane = /** @type {HTMLElement} */ (find('#pane'));
const items = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll('.items [data-id]')]);

let openID = find('.sheet')?.dataset.id, rechecked = Date.now();
/** Where the open proposal is in the list, or was before it left. */
let position = 0;
const current = () => items().findIndex(item => item.dataset.id === openID);

function markOpen() {
  items().forEach(item => { item.ariaCurrent = item.dataset.id === openID ? 'true' : null; });
  if (current() >= 0) position = current();
}

// The arrow keys scroll what has the focus.
const focusSheet = () => find('.sheet')?.focus({preventScroll: true});

/** @param {string} address of a proposal's page */
function fetchPane(address) {
  const {pathname, search} = new URL(address, document.baseURI);
  return fragment(pathname + '/pane' + search);
}

/** @param {string} html */
function showPane(html) {
  pane.innerHTML = html;
  restoreDrafts(pane);
  rechecked = Date.now();
}

/** @param {HTMLElement | undefined} item */
async function open(item) {
  const link = item?.querySelector('a');
  if (!item || !link || !mayLeave()) return;
  openID = item.dataset.id;
  markOpen();
  item.scrollIntoView({block: 'nearest'});
  pane.ariaBusy = 'true';
  pane.inert = true; // what it shows is no longer what is marked
  const html = await fetchPane(link.href);
  if (item.dataset.id !== openID) return;
  showPane(html);
  pane.inert = false;
  pane.ariaBusy = null;
  find('.flash')?.remove();
  inbox.classList.add('opened');
  history.replaceState(null, '', link.href);
  focusSheet();
}

/** @param {1 | -1} step goes on to the next page at either end */
function move(step) {
  const to = current() < 0 && step > 0 ? position : position + step;
  const page = /** @type {HTMLAnchorElement | null} */ (find(`.listed [rel=${step > 0 ? 'next' : 'prev'}]`));
  if (items()[to] || !page) open(items()[to] ?? (current() < 0 ? items().at(step > 0 ? -1 : 0) : undefined));
  else if (mayLeave()) location.assign(page.href + (step > 0 ? '' : '#last'));
}

markOpen();
if (location.hash === '#last') open(items().at(-1));
items()[current()]?.scrollIntoView({block: 'nearest'});
focusSheet();

on('click', '.items [data-id] a', (link, event) => {
  const {ctrlKey, metaKey, shiftKey} = /** @type {MouseEvent} */ (event);
  if (ctrlKey || metaKey || shiftKey || !pane.checkVisibility()) return;
  event.preventDefault();
  open(link.closest('li') ?? undefined);
});

document.addEventListener('keydown', event => {
  const key = shortcut(event);
  if (key === 'j') move(1);
  if (key === 'k') move(-1);
  if (key === 'x') items()[current()]?.querySelector('input')?.click();
  if (event.key === 'Escape') focusSheet();
});

// A second press, before the next proposal has come up, must decide nothing.
on('submit', '.inbox [method=post]', (_, event) => {
  if (event.defaultPrevented) return;
  if (inbox.ariaBusy) event.preventDefault();
  inbox.ariaBusy = 'true';
});
addEventListener('pageshow', () => { inbox.ariaBusy = null; });

async function refreshList() {
  const parsed = document.createElement('template');
  parsed.innerHTML = await fragment('inbox/queue' + new URL(/** @type {HTMLFormElement} */ (find('#many')).action).search);
  const list = /** @type {HTMLElement} */ (find('.items')), scrolled = list.scrollTop;
  const focused = list.contains(document.activeElement) ? document.activeElement : null;
  for (const part of parsed.content.querySelectorAll('[data-part]')) {
    const old = find(`[data-part=${part.getAttribute('data-part')}]`);
    if (old?.outerHTML !== part.outerHTML) old?.replaceWith(part);
  }
  /** @type {HTMLElement} */ (find('.items')).scrollTop = scrolled;
  if (focused) find(`.items [data-id="${focused.closest('li')?.dataset.id}"] ${focused.localName}`)?.focus({preventScroll: true});
  markOpen();
  syncSelection();
}

// A new revision is offered and never put in its place, since the next key would approve it unread.
async function refreshPane() {
  const sheet = find('.sheet');
  if (!sheet) return;
  const {id, state, revision, outdated, address} = sheet.dataset;
  rechecked = Date.now();
  const now = /** @type {Standing | null} */ (await fetchJSON(`branches/${id}/standing`));
  if (now?.state === state && `${now?.revision}` === revision && `${now?.outdated}` === outdated) return;
  const html = await fetchPane(address ?? '');
  if (!sheet.isConnected || pane.ariaBusy || inbox.ariaBusy) return;
  const parsed = document.createElement('template');
  parsed.innerHTML = html;
  const fresh = /** @type {HTMLElement | null} */ (parsed.content.querySelector('.sheet'))?.dataset;
  // A field that went away would also turn the rest of what is typed into shortcuts.
  const typing = pane.contains(document.activeElement) && document.activeElement?.matches('input, textarea');
  if (!fresh || hasEdits() || typing || (fresh.state === 'pending' && fresh.revision !== revision)) {
    find('#overtaken')?.removeAttribute('hidden');
    return;
  }
  const hadFocus = pane.contains(document.activeElement);
  showPane(html);
  if (hadFocus) focusSheet();
}

let refreshing = false;
addEventListener('focus', () => { rechecked = 0; });

document.addEventListener('pulse', async event => {
  if (refreshing || inbox.ariaBusy) return;
  const changed = /** @type {CustomEvent<{stamp: string}>} */ (event).detail.stamp !== find('.listed')?.dataset.stamp;
  const due = find('.sheet')?.dataset.state === 'pending' && Date.now() - rechecked > recheckMillis;
  refreshing = true;
  await Promise.allSettled([changed && refreshList(), (changed || due) && refreshPane()]);
  refreshing = false;
});
