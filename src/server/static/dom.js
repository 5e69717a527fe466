// Every node of both pages is made here. A string becomes a text node, never markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const byId = (id) => document.getElementById(id);

/** Shows the message in its place on the page, or hides the place if there is none. */
export function say(id, message) {
  Object.assign(byId(id), { textContent: message ?? "", hidden: !message });
}
