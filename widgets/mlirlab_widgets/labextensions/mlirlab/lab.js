// A JupyterLab extension that makes mlirlab's widgets outlast their kernel, and lends them JupyterLab's
// CodeMirror. It needs no build.
//
// A saved notebook holds each widget's last frame in place of its view, which would be dead on return.
// What the learner typed is in the cell's metadata, where it also outlasts a new run of the cell.
(() => {
  const VIEW = "application/vnd.jupyter.widget-view+json";
  const VERSION = 2; // of a cell's `mlirlab` metadata; static/keeping.js reads version 1 too
  const PATIENCE = 2000; // milliseconds that a save waits for frames that are on their way
  const WAKE = "To wake this widget, choose Run ▸ Run All Cells.";
  const notebooks = new Set();
  const pictures = new Map(); // by a widget's channel, its last frame as an output
  const settlers = new Map();

  function* outputsOf(notebook) {
    for (const cell of notebook.model?.cells ?? []) {
      for (let at = 0; at < (cell.outputs?.length ?? 0); at++) yield [cell, cell.outputs.get(at)];
    }
  }

  function asleep(data, metadata) {
    const rest = { ...data, ...pictures.get(metadata.mlirlab?.channel) };
    delete rest[VIEW];
    if (!rest["text/html"]) rest["text/plain"] = `${rest["text/plain"] ?? ""}\n\n${WAKE}`;
    return rest;
  }

  async function forSaving(content) {
    const settled = Promise.all([...settlers.values()].map((settle) => settle()));
    await Promise.race([settled, new Promise((resolve) => setTimeout(resolve, PATIENCE))]);
    const copy = structuredClone(content);
    for (const output of copy.cells.flatMap((cell) => cell.outputs ?? [])) {
      if (output.metadata?.mlirlab) output.data = asleep(output.data, output.metadata);
    }
    return copy;
  }

  // Showing a widget in another way is no change that the learner should be asked to save.
  function redraw(notebook, output, data) {
    const dirty = notebook.model.dirty;
    output.setData({ data });
    notebook.model.dirty = dirty;
  }

  // Lessons that an earlier mlirlab ran have views without our metadata.
  function sleep(notebook) {
    const isOurs = notebook.model.getMetadata("mlirlab") && !notebook.model.getMetadata("widgets");
    for (const [, output] of outputsOf(notebook)) {
      if (output.data[VIEW] && (isOurs || output.metadata.mlirlab)) {
        redraw(notebook, output, asleep(output.data, output.metadata));
      }
    }
  }

  // Only a renderer can name the notebook's widget manager, and at first there is none.
  async function managerOf(notebook) {
    const renderer = notebook.content.rendermime.getFactory(VIEW)?.createRenderer({ mimeType: VIEW });
    const manager = await Promise.race([renderer?._manager?.promise, null]);
    renderer?.dispose();
    return manager;
  }

  // After a reload of the page the kernel still has its widgets. The manager fetches them, which may be late or
  // fail, so a picture stays until its widget has arrived.
  async function wake(notebook) {
    await notebook.sessionContext.ready;
    const kernel = notebook.sessionContext.session?.kernel;
    const reply = await kernel?.requestCommInfo({ target_name: "jupyter.widget" }).catch(() => null);
    const isWaiting = (output) => reply?.content.comms?.[output.metadata.mlirlab?.model_id] && !output.data[VIEW];
    const waiting = () => [...outputsOf(notebook)].map(([, output]) => output).filter(isWaiting);
    while (!notebook.isDisposed && waiting().length) {
      const manager = await managerOf(notebook);
      for (const output of waiting()) {
        const { model_id, channel } = output.metadata.mlirlab;
        if (!manager?.has_model(model_id) || !manager.has_model(channel)) continue;
        redraw(notebook, output, { ...output.data, [VIEW]: { version_major: 2, version_minor: 1, model_id } });
      }
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
  }

  async function adopt(notebook, context) {
    notebooks.add(notebook);
    notebook.disposed.connect(() => notebooks.delete(notebook));
    await context.ready;
    for (const cell of notebook.content.widgets) {
      if (/^%%(mlir|answer)\b/.test(cell.model.sharedModel.getSource())) cell.updateEditorConfig({ lineNumbers: true });
    }
    sleep(notebook);
    notebook.sessionContext.statusChanged.connect((_, status) => {
      if (["restarting", "autorestarting", "dead"].includes(status)) sleep(notebook);
    });
    notebook.sessionContext.kernelChanged.connect((_, { oldValue }) => oldValue && notebook.model && sleep(notebook));
    await wake(notebook);
  }

  // Where a widget keeps things: its place among the widgets of its cell. See static/keeping.js.
  function shelfOf(channel) {
    const all = [...notebooks].flatMap((notebook) => [...outputsOf(notebook)]);
    const [cell] = all.find(([, output]) => output.metadata.mlirlab?.channel === channel) ?? [];
    const stored = () => cell.getMetadata("mlirlab") ?? { version: VERSION, widgets: {} };
    if (!cell || ![1, VERSION].includes(stored().version)) return null;
    const siblings = all.filter(([other, output]) => other === cell && output.metadata.mlirlab);
    const place = siblings.findIndex(([, output]) => output.metadata.mlirlab.channel === channel);
    return {
      load: () => (cell.isDisposed ? null : stored().widgets?.[place]),
      store(record) {
        if (cell.isDisposed) return;
        const widgets = { ...stored().widgets, [place]: JSON.parse(JSON.stringify(record)) };
        if (!record) delete widgets[place];
        if (Object.keys(widgets).length) cell.setMetadata("mlirlab", { version: VERSION, widgets });
        else cell.deleteMetadata("mlirlab");
      },
      show: (picture) => pictures.set(channel, picture),
      beforeSaving: (settle) => settlers.set(channel, settle),
    };
  }

  function activate(app) {
    const contents = app.serviceManager.contents;
    const save = contents.save.bind(contents);
    contents.save = async (path, file) =>
      save(path, file?.type === "notebook" && file.content?.cells ? { ...file, content: await forSaving(file.content) } : file);
    app.docRegistry.addWidgetExtension("Notebook", { createNew: (notebook, context) => void adopt(notebook, context) });
    window.mlirlabShelf = shelfOf;
    // JupyterLite's own interrupt ends no running cell. See core/progress_line.py.
    app.commands.commandExecuted.connect((_, { id }) => {
      if (id.includes("interrupt")) app.shell.currentWidget?.node.querySelector(".mlirlab-stop")?.click();
    });
  }

  // JupyterLab hands each extension the packages that it shares. Of several versions, it runs on the loaded one.
  let sharedPackages;
  async function shared(name) {
    const versions = Object.values(sharedPackages[name]);
    return (await (versions.find((version) => version.loaded) ?? versions[0]).get())();
  }

  const home = document.currentScript.src;
  const ours = (name) => new URL(`editor/${name}`, home).href;

  async function editingPlugin() {
    const { IEditorExtensionRegistry, EditorExtensionRegistry } = await shared("@jupyterlab/codemirror");
    const packages = ["@codemirror/state", "@codemirror/view", "@codemirror/language", "@codemirror/commands", "@lezer/highlight"];
    const cm = Object.fromEntries(await Promise.all(packages.map(async (name) => [name.split("/")[1], await shared(name)])));
    const [{ cellHighlighter }, patterns] = await Promise.all([import(ours("cells.js")), fetch(ours("tokens.json")).then((reply) => reply.json())]);
    const highlighterFor = cellHighlighter(cm, patterns);
    const factory = ({ model }) => EditorExtensionRegistry.createImmutableExtension(highlighterFor(model.sharedModel.getSource()));
    let makeField;
    window.mlirlabEditor = async () => (makeField ??= (await import(ours("field.js"))).fieldMaker(cm, patterns));
    return {
      id: "mlirlab:editing",
      autoStart: true,
      requires: [IEditorExtensionRegistry],
      activate: (_, registry) => registry.addExtension({ name: "mlirlab:cells", factory }),
    };
  }

  // This is all that JupyterLab asks of a prebuilt extension. Saving must work even where editing cannot.
  async function get() {
    const editing = await editingPlugin().catch((error) => console.warn("mlirlab's editors stay text areas.", error));
    const plugins = [{ id: "mlirlab:saving", autoStart: true, activate }, editing].filter(Boolean);
    return () => ({ __esModule: true, default: plugins });
  }
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.mlirlab = { init: (scope) => void (sharedPackages = scope), get };
})();
