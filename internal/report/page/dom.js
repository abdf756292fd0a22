/* Makes elements. Log text reaches the page only as text nodes and as the values of attributes, never as markup. */

/** @typedef {Node | string | false | undefined} Child */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Replaces the children of an element. Those that are false, undefined or "" are left out. @param {Element} parent @param {Child[]} children */
function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {Child[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, ...children);
  return element;
}

/** @param {string} className @param {() => void} onPress @param {Child[]} children */
function button(className, onPress, ...children) {
  const element = make("button", className, ...children);
  element.type = "button";
  element.onclick = (event) => {
    event.stopPropagation();
    onPress();
  };
  return element;
}

/** Returns the variable of page.css that has the colour of a class. @param {string} name */
function colourOf(name) {
  return Object.hasOwn(data.classes, name) ? `--${name}` : "--unknown";
}

/** Says where the time of a class goes, such as "in etcd". @param {string} name */
function wordsOfClass(name) {
  return Object.hasOwn(data.classes, name) ? data.classes[name] : name;
}

/** @param {string} name Of a class. */
function dot(name) {
  const element = make("span", "dot");
  element.style.background = `var(${colourOf(name)})`;
  return element;
}

/** Makes a list of names and values, without those that have no value. @param {[string, Child][]} pairs */
function definitions(pairs) {
  const given = pairs.filter(([, value]) => value);
  return make("dl", "", ...given.flatMap(([name, value], i) => [make("dt", name === given[i - 1]?.[0] ? "again" : "", name), make("dd", "", value)]));
}

/** Makes a button that copies what an element says. @param {string} label @param {HTMLElement} source */
function copyButton(label, source) {
  const element = button("small", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
      element.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP may not use the clipboard.
      getSelection()?.selectAllChildren(source);
      element.textContent = "Selected: now copy it";
    }
  }, label);
  return element;
}

/** Runs a change that replaces elements, and then gives the focus to the one that has taken the focused one's place. @param {() => void} change */
function keepingFocus(change) {
  const focused = document.activeElement;
  const region = focused?.parentElement?.closest("[id]");
  change();
  if (!(focused instanceof HTMLElement) || focused.isConnected) return;
  const twin = [...(region?.querySelectorAll("button") ?? [])].find((other) => other.dataset.name && other.dataset.name === focused.dataset.name);
  const heir = twin ?? (region?.id === "story" ? byId("story") : byId("chips").querySelector("button") ?? byId("selection"));
  heir.focus({ preventScroll: true });
  if (heir.matches(":focus-visible")) heir.scrollIntoView({ block: "nearest" });
}

/** Scrolls a box, and not the page, until one of its items shows. @param {HTMLElement} box @param {HTMLElement} item */
function scrollWithin(box, item) {
  const frame = box.getBoundingClientRect();
  const { top, bottom } = item.getBoundingClientRect();
  const headings = box.querySelector("thead")?.offsetHeight ?? 0;
  if (top < frame.top + headings || bottom > frame.bottom) box.scrollTop += top - frame.top - frame.height / 3;
}
