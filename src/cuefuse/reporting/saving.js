// What both pages share: marks that outlive a reload, and a table to download.

// Each mark is an item of its own, so that two tabs never overwrite each other's.
// A browser may forbid storage. The marks then last until the page is closed.
function openStorage(task) {
  const prefix = `cuefuse ${task} `;
  const unstored = new Map();
  return {
    get(key) {
      if (unstored.has(key)) return unstored.get(key);
      try {
        return JSON.parse(localStorage.getItem(prefix + key));
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        if (value === null) localStorage.removeItem(prefix + key);
        else localStorage.setItem(prefix + key, JSON.stringify(value));
        unstored.delete(key);
      } catch {
        unstored.set(key, value);
      }
    },
    keys() {
      let stored = [];
      try {
        stored = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
      } catch {}
      return [...new Set([...stored.map((key) => key.slice(prefix.length)), ...unstored.keys()])];
    },
  };
}

// As `label_cell` writes several labels.
function labelCell(names, separator) {
  const isPlain = names.length && names.every((name) => !name.includes(separator) && !/^[[({]/.test(name));
  return isPlain ? names.join(separator) : JSON.stringify(names);
}

function saveTable(name, rows) {
  // An apostrophe keeps a spreadsheet from running a cell, and train drops it again.
  const isFormula = (text) => /^(\s*[=+\-@]|[\t\r])/.test(text) && !/^[+-]\d+(\.\d+)?$/.test(text);
  const cell = (text) => `"${isFormula(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  // The first character tells spreadsheets that the file is UTF-8.
  const table = new Blob(["\ufeff", ...rows.map((row) => `${row.map(cell).join(",")}\r\n`)], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(table), download: name }).click();
}

// Names reach a page as JSON, and are only ever set as text.
const data = (element, name) => JSON.parse(element.dataset[name]);
const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
