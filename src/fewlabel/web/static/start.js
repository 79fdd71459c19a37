// The start screen: a person drops their files, or goes on with a project.

import { get, post, request } from "./api.js";
import { empty, fill, h, ignoreRepeats, number, panel, when } from "./dom.js";
import { setupForm } from "./setup.js";
import { whoIsThis } from "./who.js";

const AT_ONCE = 4;
const main = document.querySelector("main");
const status = h("", { role: "status" });
let about;
let isBusy = false;

// Each file comes with its path inside what was dropped.
async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const [reader, inside] = [entry.createReader(), []];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) inside.push(...some);
  return (await Promise.all(inside.map(filesIn))).flat();
}

async function upload(found) {
  const files = (await found).filter(([path]) => !path.split("/").some((part) => part.startsWith(".")));
  const total = files.reduce((sum, [, file]) => sum + file.size, 0);
  if (!files.length) throw new Error("That holds no files.");
  if (total > about.largest_upload) throw new Error(`That is more than ${about.largest_upload / 2 ** 30} GiB, the limit here. Run “fewlabel label FILE” for it.`);
  const [{ drop }, waiting] = [await post("drop", {}), [...files]];
  const bar = h("progress", files.length > 1 ? { value: 0, max: files.length } : {});
  fill(status, bar, h("p.hint", {}, files.length > 1 ? `Copying ${number(files.length)} files…` : "Copying the file…"));
  const work = async () => {
    for (let next; (next = waiting.pop()); ) {
      const options = { method: "POST", body: next[1], headers: { "Content-Type": "application/octet-stream" } };
      await request(`upload?${new URLSearchParams({ drop, name: next[0] })}`, options).catch((error) => ((waiting.length = 0), Promise.reject(error)));
      if (files.length > 1) bar.value += 1;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const tops = [...new Set(files.map(([path]) => path.split("/")[0]))];
  fill(main, setupForm({ drop, title: tops.length > 3 ? `${number(files.length)} files` : tops.join(", "), who: await whoIsThis(about), back: show }));
}

async function take(found) {
  if (isBusy) return;
  isBusy = true;
  show();
  await upload(found).catch((error) => fill(status, h("p.problem", { role: "alert" }, error.message)));
  isBusy = false;
}

function chooser(text, more) {
  const onchange = ({ target }) => target.files.length && take(Array.from(target.files, (file) => [file.webkitRelativePath || file.name, file]));
  return h("label.button.chooser", {}, text, h("input", { type: "file", multiple: true, onchange, ...more }));
}

function show() {
  const kinds = "A table, texts, documents, references or pictures: as it is, or as a folder or a zip.";
  const zone = h("section.panel.drop", {}, h("h1", {}, "Drop your file here"), h("p", {}, kinds), h(".row", {}, chooser("Choose files"), chooser("Choose a folder", { webkitdirectory: "" })), fill(status));
  const row = ({ name, address, at }) => h("li.row", {}, h("a", { href: address, dir: "auto" }, name), h("span.hint.push", {}, when(at)));
  const recent = about.projects.length > 0 && panel("Go on with a project", "These are in the folder where fewlabel was started.", h("ul.class-list", {}, about.projects.map(row)));
  fill(main, h(".narrow", {}, zone, recent));
}

try {
  ignoreRepeats();
  about = await get("start");
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const { files, items } = event.dataTransfer;
    if (!files.length) return;
    event.preventDefault();
    const found = Array.from(items, (item) => [item.webkitGetAsEntry(), item.getAsFile()]).filter(([, file]) => file);
    take(Promise.all(found.map(([entry, file]) => (entry ? filesIn(entry) : [[file.name, file]]))).then((some) => some.flat()));
  });
  show();
} catch (error) {
  fill(main, empty("fewlabel cannot be reached", `${error.message} Start it with “fewlabel label”, then reload.`));
}
