// DOM construction and localization. User text only becomes a text node or an attribute value, never markup.

const select = (selector) => document.querySelector(selector);
const selectAll = (selector) => document.querySelectorAll(selector);
const clamp = (value, minimum, maximum) => Math.max(minimum, Math.min(maximum, value));
const joinClasses = (...names) => names.filter(Boolean).join(" ");

const data = JSON.parse(select("#data").textContent);
let language = data.language;

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes))
    if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  return element;
}

function populateElement(element, attributes = {}, ...children) {
  element.append(...children);
  return setAttributes(element, attributes);
}

const createHtml = (tag, ...rest) => populateElement(document.createElement(tag), ...rest);
const createSvg = (tag, ...rest) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

/** Like `replaceChildren`, but keeps equal elements, which avoids a reflow and preserves focus. */
function updateChildren(parent, children) {
  const oldChildren = [...parent.children];
  children.forEach((child, index) => {
    if (!oldChildren[index]) parent.append(child);
    else if (!oldChildren[index].isEqualNode(child)) oldChildren[index].replaceWith(child);
  });
  for (const child of oldChildren.slice(children.length)) child.remove();
}

const formatNumber = new Intl.NumberFormat("en").format;
const formatCompactNumber = new Intl.NumberFormat("en", { notation: "compact" }).format;

/** `text` is a string, or an object with one string per language. */
const localize = (text) => (typeof text === "string" ? text : text[language]);

function formatMessage(key, values = {}, messageLanguage = language) {
  return data.messages[messageLanguage][key].replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? formatNumber(values[name]) : values[name],
  );
}

function toggleLanguage() {
  const languages = Object.keys(data.messages);
  language = languages[(languages.indexOf(language) + 1) % languages.length];
}
