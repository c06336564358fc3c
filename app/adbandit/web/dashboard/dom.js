// Building and updating elements. Strings only ever become text nodes, never markup.

const present = (children) =>
  children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a", {href}, "text")`. The attributes are optional, and false or null ones are left out. */
export function h(tag, ...rest) {
  const element = document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element[name] = value;
    // The page's policy refuses a style attribute, but not the same through the CSSOM.
    else if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

/**
 * Make `parent` hold the like of `children`, changing only what differs, so that the focus, the
 * selection and scrolling survive. A child is matched by its `data-key`, or else by its place.
 */
export function patch(parent, ...children) {
  const keyOf = (node, index) => `${node.nodeName} ${node.dataset?.key ?? `#${index}`}`;
  const held = new Map([...parent.childNodes].map((node, index) => [keyOf(node, index), node]));
  const nodes = present(children).map((child, index) => {
    const wanted = child instanceof Node ? child : new Text(child);
    const key = keyOf(wanted, index);
    const node = held.get(key);
    held.delete(key);
    return node ? update(node, wanted) : wanted;
  });
  for (const node of held.values()) node.remove();

  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving a node would take the focus from it, so the others move around that one.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, wanted) {
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  node.onclick = wanted.onclick;
  patch(node, [...wanted.childNodes]);
  return node;
}
