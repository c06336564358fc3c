// The ad tag. It is served without its whole-line comments and indentation; docs/tag.md is its manual.
(() => {
  if (window.adbandit?.refresh) return;

  const SLOTS_PER_REQUEST = 20;
  const MAX_EXCLUDED = 100;
  const script = document.currentScript.src;
  const records = new Map();
  let busy;

  // A constructed sheet needs no 'unsafe-inline'. Each rule weighs as much as one tag name, so it
  // beats a page's resets and loses to any class. Colours come from the page's own text colour.
  const STYLE = `
    a:where(.adbandit-ad){display:flex;flex-wrap:wrap;align-items:center;gap:.75em 1em;
      box-sizing:border-box;padding:1em;border-radius:.6em;line-height:1.35;color:inherit;
      text-decoration:none;
      border:1px solid color-mix(in srgb,currentColor 18%,#0000);
      background:color-mix(in srgb,currentColor 4%,#0000);overflow-wrap:anywhere}
    img:where(.adbandit-image){flex:1 1 8em;width:8em;height:auto;max-height:18em;margin:0;
      object-fit:contain;border-radius:.3em}
    span:where(.adbandit-text){flex:99 1 14em;display:grid;gap:.2em}
    span:where(.adbandit-label){font-size:.75em;letter-spacing:.05em;opacity:.75}
    span:where(.adbandit-title){font-weight:600}
    span:where(a:hover .adbandit-title){text-decoration:underline}
    span:where(.adbandit-body){font-size:.9em;opacity:.85;white-space:pre-line}`;

  const post = (path, body, keepalive) =>
    fetch(new URL(path, script), {
      method: "POST",
      // As plain text, it needs no preflight.
      body: JSON.stringify(body),
      credentials: "omit",
      referrerPolicy: "no-referrer",
      signal: AbortSignal.timeout(5000),
      keepalive,
    });

  const announce = (slot, name, detail) =>
    slot.dispatchEvent(
      new CustomEvent("adbandit:" + name, { detail, bubbles: true, cancelable: true }),
    );

  const element = (tag, name, properties) =>
    Object.assign(document.createElement(tag), { className: "adbandit-" + name }, properties);

  const render = (ad, label = "Ad") => {
    const link = element("a", "ad", { href: ad.click_url, rel: "sponsored noopener" });
    const text = element("span", "text");
    for (const [name, textContent] of [["label", label], ["title", ad.title], ["body", ad.body]]) {
      if (textContent) text.append(element("span", name, { textContent, dir: "auto" }));
    }
    if (ad.image_url) {
      const onerror = (event) => event.target.remove();
      link.append(element("img", "image", { alt: "", onerror, src: ad.image_url }));
    }
    link.append(text);
    return link;
  };

  const isDrawn = (target) =>
    target.offsetHeight &&
    (target.checkVisibility?.({ opacityProperty: true, visibilityProperty: true }) ?? true);

  // Calls `seen` once half of `target` has been in sight for one second. Returns a way to stop.
  const watch = (target, seen) => {
    let timer, inSight;
    const restart = () => {
      clearTimeout(timer);
      if (inSight && !document.hidden) timer = setTimeout(finish, 1000, isDrawn(target));
    };
    // The observer is silent when an empty or transparent element comes to life, so look again.
    const finish = (wasDrawn) => {
      if (!wasDrawn || !isDrawn(target)) return restart();
      stop();
      seen();
    };
    const observer = new IntersectionObserver(
      (entries) => {
        inSight = entries.pop().intersectionRatio >= 0.5;
        restart();
      },
      { threshold: 0.5 },
    );
    const stop = () => {
      clearTimeout(timer);
      observer.disconnect();
      document.removeEventListener("visibilitychange", restart);
    };
    observer.observe(target);
    document.addEventListener("visibilitychange", restart);
    return stop;
  };

  const reportView = async (token, tries) => {
    const response = await post("feedback", { token, event: "view" }, true).catch(() => {});
    if (tries && !(response?.status < 500)) setTimeout(reportView, 2000, token, tries - 1);
  };

  const clear = (slot, record) => {
    record.stop?.();
    if (record.own) slot.replaceChildren(...record.own);
    record.own = record.ad = null;
  };

  const show = (slot, ad) => {
    const record = records.get(slot);
    clear(slot, record);
    if (!ad) return announce(slot, "empty");
    // The script's own address is known to work from here, whatever proxy lies between.
    ad.click_url = new URL("click/" + ad.token, script).href;
    record.ad = ad;
    let target = slot;
    if (announce(slot, "ad", ad)) {
      record.own = [...slot.childNodes];
      slot.replaceChildren((target = render(ad, setting(slot, "label"))));
    }
    record.stop = watch(target, () => {
      if (ad.counted) reportView(ad.token, 2);
      announce(slot, "view", ad);
    });
  };

  const setting = (slot, name) =>
    slot.closest(`[data-adbandit-${name}]`)?.getAttribute("data-adbandit-" + name).trim() ||
    undefined;
  const nameOf = (slot) => setting(slot, "slot") ?? "default";
  const keyOf = (slot) => nameOf(slot) + " " + setting(slot, "segment");

  // The slots that want an ad, and the campaigns that the others show.
  const survey = () => {
    const slots = [...document.querySelectorAll("[data-adbandit-slot]")];
    const waiting = [];
    const exclude = [];
    for (const [slot, record] of records) {
      if (!slots.includes(slot)) clear(slot, record), records.delete(slot);
    }
    for (const slot of slots) {
      if (!records.has(slot)) records.set(slot, {});
      const record = records.get(slot);
      if (record.key != keyOf(slot)) waiting.push(slot);
      else if (record.ad) exclude.push(record.ad.campaign_id);
    }
    return [waiting, exclude];
  };

  // One request at a time, so that each can leave out the campaigns of those before it.
  const fill = async () => {
    if (busy || document.prerendering || document.readyState == "loading") return;
    const [waiting, exclude] = survey();
    if (!waiting.length) return;
    const segment = setting(waiting[0], "segment");
    const slots = waiting
      .filter((slot) => setting(slot, "segment") == segment)
      .slice(0, SLOTS_PER_REQUEST);
    for (const slot of slots) records.get(slot).key = keyOf(slot);
    busy = true;
    const answer =
      exclude.length > MAX_EXCLUDED ||
      (await post("select/page", { slots: slots.map(nameOf), segment, exclude })
        .then((response) => response.json())
        .catch(() => {}));
    slots.forEach((slot, index) => show(slot, answer?.ads?.[index]));
    busy = false;
    fill();
  };

  const refresh = (root = document) => {
    for (const [slot, record] of records) if (root.contains(slot)) record.key = null;
    queueMicrotask(fill);
  };

  window.adbandit = { refresh, render };
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  new MutationObserver(fill).observe(document, {
    childList: true,
    subtree: true,
    attributeFilter: ["data-adbandit-slot", "data-adbandit-segment"],
  });
  document.addEventListener("readystatechange", fill);
  document.addEventListener("prerenderingchange", fill);
  // The back button revives a page whose tokens may have been used.
  addEventListener("pageshow", (event) => event.persisted && refresh());
  fill();
})();
