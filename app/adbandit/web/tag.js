// The ad tag; docs/tag.md is its manual. After a change, run scripts/build-tag.
(() => {
  if (window.adbandit?.refresh) return;

  // The service's limits.
  const SLOTS_PER_REQUEST = 20;
  const MAX_SHOWN = 100;
  const MAX_KEYWORDS = 20;
  // The IAB's time for a view.
  const VIEW_MS = 1000;
  // Room for an ad to arrive before its slot does, at a reader's pace of scrolling.
  const NEAR_PX = 300;
  // A late ad has been billed, so it is worth a long wait.
  const GIVE_UP_MS = 30000;
  // Long enough for a spinner between a component's two mounts.
  const REMOUNT_MS = 2000;
  // Long enough for an app's hooks to follow a navigation or a mount.
  const HOOK_MS = 1000;
  // A slot gets three ads at once, and then one in each such time.
  const BRAKE_MS = 3000;
  // How often to check what no observer reports: opacity, visibility and overlays.
  const POLL_MS = 100;

  // A module has no current script.
  const script = document.currentScript ?? document.querySelector('[type=module][src*="/tag.js"]');

  const css = (target) => getComputedStyle(target);

  const setting = (slot, name) =>
    slot.closest(`[data-adbandit-${name}]`)?.getAttribute(`data-adbandit-${name}`).trim() ||
    undefined;

  const announce = (slot, name, detail) =>
    slot.dispatchEvent(
      new CustomEvent("adbandit:" + name, { detail, bubbles: true, cancelable: true }),
    );

  // ---- The service

  const address = (path) => {
    const host = document.querySelector("[data-adbandit-host]")?.dataset.adbanditHost.trim();
    if (!host) return new URL(path, script.src).href;
    const start = /^(https?:)?\//i.test(host) ? "" : "//";
    return new URL(start + host.replace(/\/*$/, "/") + path, location).href;
  };

  // As plain text, the body needs no preflight.
  const post = async (path, body) =>
    fetch(address(path), {
      method: "POST",
      body: JSON.stringify(body),
      credentials: "omit",
      referrerPolicy: "no-referrer",
      keepalive: path == "feedback",
    });

  const reportView = async (token, retries) => {
    const response = await post("feedback", { token, event: "view" }).catch(() => {});
    if (retries && !(response?.status < 500)) setTimeout(reportView, 2000, token, retries - 1);
  };

  // ---- Drawing

  // By class. Greys that are partly transparent suit light and dark pages alike.
  const STYLES = {
    ad:
      "display:flex;flex-wrap:wrap;align-items:center;gap:.75em 1em;box-sizing:border-box;" +
      "padding:1em;border:1px solid #8885;border-radius:.6em;background:#8881;box-shadow:none;" +
      "font:inherit;line-height:1.35;color:inherit;text-decoration:none;overflow-wrap:anywhere",
    image:
      "flex:1 1 8em;width:8em;height:auto;max-height:18em;margin:0;aspect-ratio:auto 8/5;" +
      "object-fit:contain;border-radius:.3em",
    text: "flex:99 1 14em;display:grid;gap:.2em",
    label: "font-size:.75em;letter-spacing:.05em;opacity:.75",
    title: "font-weight:600",
    body: "font-size:.9em;opacity:.85;white-space:pre-line",
  };

  // Neither a constructed sheet nor `cssText` needs 'unsafe-inline'. Each rule weighs as much as
  // one tag name, so it beats a page's resets and loses to any class.
  if (document.adoptedStyleSheets) {
    const sheet = new CSSStyleSheet();
    for (const name in STYLES) {
      const classes = `.adbandit-${name},.adbandit-${name}-twin`;
      sheet.insertRule(`:is(a,img,span):where(${classes}){${STYLES[name]}}`);
    }
    sheet.insertRule("span:where(a:hover .adbandit-title){text-decoration:underline}");
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  }

  const element = (tag, name, properties) => {
    const node = Object.assign(document.createElement(tag), properties);
    node.className = "adbandit-" + name;
    if (!document.adoptedStyleSheets) node.style.cssText = STYLES[name];
    return node;
  };

  const render = (ad, label = "Ad") => {
    const link = element("a", "ad", { href: ad.click_url, rel: "sponsored noopener" });
    const image = ad.image_url && element("img", "image", { alt: "", src: ad.image_url });
    const line = (name, textContent) => element("span", name, { textContent, dir: "auto" });
    const mark = line("label", label);
    if (top != self) link.target = "_blank";
    // Turbo would fetch a link on the page's own host as soon as the pointer is over it.
    link.dataset.turbo = false;
    if (image && ad.size) {
      // Inline styles, so that no rule of the page's changes a banner's size.
      const [width, height] = ad.size.split("x");
      link.className += " adbandit-banner";
      link.style.cssText =
        `all:revert;display:block;position:relative;width:${width}px;max-width:100%;margin:auto`;
      image.style.cssText =
        `all:revert;display:block;width:100%;aspect-ratio:${width}/${height};object-fit:contain`;
      mark.style.cssText =
        "position:absolute;top:0;right:0;padding:0 3px;opacity:1;font:10px/1.3 sans-serif;" +
        "color:#222;background:#fff";
      // The link's name is the ad's title, and its description is the label.
      image.alt = ad.title;
      link.title = label;
      mark.setAttribute("aria-hidden", true);
      link.append(image, mark);
    } else {
      const text = element("span", "text");
      text.append(mark, line("title", ad.title));
      if (ad.body) text.append(line("body", ad.body));
      if (image) link.append(Object.assign(image, { onerror: () => image.remove() }));
      link.append(text);
    }
    return link;
  };

  // A theme's `.entry-content a` outweighs the page's own `.adbandit-ad`, so no selector can beat
  // the first and lose to the second. A twin of another class shows what the theme changed.
  const undoTheme = (link) => {
    const twin = link.cloneNode();
    const plain = link.cloneNode();
    twin.className += "-twin";
    plain.style.cssText = STYLES.ad.replace(/;|$/g, "!important;");
    link.after(twin, plain);
    for (const name of plain.style) {
      const themed = css(twin)[name];
      if (themed != css(plain)[name] && themed == css(link)[name]) {
        link.style.transition = "none";
        link.style.setProperty(name, plain.style[name], "important");
      }
    }
    twin.remove();
    plain.remove();
  };

  // A slot's own children may belong to React or Vue, so they stay where they are. A shadow root
  // shows them only while there is no ad, and the ad stays outside it, in reach of the page's CSS.
  // Frameworks hydrate through `firstChild`, and compare and set a lone text through
  // `textContent`, so on a slot these two pass over the ad.
  const prepared = new WeakSet();
  const prepare = (slot) => {
    const outlet = document.createElement("slot");
    const own = () => [...slot.childNodes].filter((node) => node.slot != "adbandit");
    outlet.name = "adbandit";
    outlet.append(document.createElement("slot"));
    slot.attachShadow({ mode: "closed" }).append(outlet);
    Object.defineProperties(slot, {
      firstChild: { get: () => own()[0] ?? null },
      textContent: {
        get: () => {
          const [only, more] = own();
          return (!more && only?.data) || Reflect.get(Node.prototype, "textContent", slot);
        },
        set: (text) => {
          for (const node of own()) node.remove();
          if (text) slot.append(text);
        },
      },
    });
    prepared.add(slot);
  };

  const mount = (placement) => {
    const { slot, link } = placement;
    try {
      if (!prepared.has(slot)) prepare(slot);
    } catch {
      // Such elements as <li> and <td> take no shadow root.
      placement.own = [...slot.childNodes];
      slot.replaceChildren();
    }
    link.slot = "adbandit";
    slot.prepend(link);
  };

  const unmount = (placement) => {
    placement.link?.remove();
    placement.slot.append(...(placement.own ?? []));
    placement.own = null;
  };

  // ---- Views

  const isTransparent = (target) =>
    target && (css(target).opacity == 0 || isTransparent(target.parentElement));

  const isDisplayed = (target) =>
    !document.hidden && css(target).visibility == "visible" && !isTransparent(target);

  const isPainted = (target) =>
    target.matches("img,iframe,video,canvas") ||
    !/^rgba.* 0\)none/.test(css(target).backgroundColor + css(target).backgroundImage);

  // Judged at the middle of the part that is in the viewport.
  const isUncovered = (target) => {
    const { left, right, top, bottom } = target.getBoundingClientRect();
    const x = (Math.max(left, 0) + Math.min(right, innerWidth)) / 2;
    const y = (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2;
    return target.contains(
      document.elementsFromPoint(x, y).find((node) => target.contains(node) || isPainted(node)),
    );
  };

  // Its images have loaded. One of the page's own may have failed, but not a banner.
  const isRendered = (target) =>
    target.offsetHeight &&
    [...target.querySelectorAll("img")].every(
      (image) => image.complete && (image.naturalWidth || !image.matches(".adbandit-image")),
    );

  // Calls `seen` at a click, or once half of `target` has been in sight for an unbroken second.
  // Returns a way to stop.
  const watch = (target, seen) => {
    let timer, inSight;
    const look = (milliseconds) => {
      clearTimeout(timer);
      if (!inSight || document.hidden) return;
      const visible = isRendered(target) && isDisplayed(target) && isUncovered(target);
      if (visible && milliseconds >= VIEW_MS) return finish();
      timer = setTimeout(look, POLL_MS, visible ? milliseconds + POLL_MS : 0);
    };
    const restart = () => look(0);
    const finish = () => {
      stop();
      seen();
    };
    const observer = new IntersectionObserver(
      (entries) => {
        const { intersectionRatio } = entries.pop();
        const before = inSight;
        // Half of an ad that is taller than the screen may never fit on it.
        inSight = intersectionRatio >= Math.min(innerHeight / target.offsetHeight, 1) / 2;
        if (inSight != before) restart();
      },
      { threshold: [...Array(51).keys()].map((step) => step / 100) },
    );
    const listen = (method) => {
      document[method]("visibilitychange", restart);
      target[method]("click", finish);
      target[method]("auxclick", finish);
    };
    const stop = () => {
      clearTimeout(timer);
      observer.disconnect();
      listen("removeEventListener");
    };
    observer.observe(target);
    listen("addEventListener");
    return stop;
  };

  // ---- Placements

  // A placement is a place for an ad. It outlives its element, which a framework may replace.
  //   slot, key    its element, and that element's slot id, segment and keywords
  //   state        "waiting" for a request, "asked", or "answered"
  //   near         whether it is near the viewport; null until the browser has said
  //   leftAt       when its element left the document, if it has
  //   movedAt      when it last went to another page or element
  //   readyAt      when it may next be asked for
  //   ad, link     the answer, and the element that the tag drew for it
  //   own          the slot's own children, where they had to be taken out
  //   seen, stop   whether the ad has been viewed, and the way to stop watching for that
  const placements = new Set();
  // The service draws once for all the requests that name one page view.
  const newView = () => crypto.getRandomValues(new Uint32Array(3)).join("");
  let view = newView();
  let busy, timer, lastPage;

  const nameOf = (slot) => setting(slot, "slot") ?? "default";
  const contextOf = (slot) => [setting(slot, "segment"), setting(slot, "keywords")].join();
  const keyOf = (slot) => [nameOf(slot), contextOf(slot)].join();
  const isEager = (slot) => setting(slot, "load") == "eager";

  // An empty slot that takes its width from its content may grow as wide as its parent.
  const widthOf = (box) => {
    if (!box) return innerWidth;
    const { paddingLeft, paddingRight } = css(box);
    const width = Math.round(box.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight));
    return width > 0 ? width : widthOf(box.parentElement);
  };

  const clear = (placement) => {
    placement.stop?.();
    unmount(placement);
    placement.ad = placement.link = placement.seen = null;
  };

  const show = (placement) => {
    const { slot, ad } = placement;
    if (placement.link) return mount(placement);
    if (!ad) return announce(slot, "empty");
    placement.stop?.();
    if (announce(slot, "ad", ad)) {
      placement.link = render(ad, setting(slot, "label"));
      mount(placement);
      if (!ad.size) undoTheme(placement.link);
    }
    if (placement.seen) return;
    placement.stop = watch(placement.link ?? slot, () => {
      placement.seen = true;
      if (ad.counted) reportView(ad.token, 2);
      announce(placement.slot, "view", ad);
    });
  };

  // A slot inside a collapsed box touches the viewport, but with none of its area.
  const nearness = new IntersectionObserver(
    (entries) => {
      for (const { target, intersectionRatio } of entries) {
        for (const placement of placements) {
          if (placement.slot == target) placement.near = intersectionRatio > 0;
        }
      }
      update();
    },
    { rootMargin: `${NEAR_PX}px 0px`, threshold: 1e-6 },
  );

  // The browser answers for all slots at its next frame, which gathers them into one request.
  const locate = (placement) => {
    placement.near = null;
    nearness.unobserve(placement.slot);
    nearness.observe(placement.slot);
  };

  // An ad that is on its way is new enough.
  const expire = (placement) => {
    if (placement.state != "answered") return;
    placement.state = "waiting";
    locate(placement);
  };

  // A new path is a new page. So is a new query, unless it replaces the old one in the history,
  // as when tracking parameters are removed, or follows what the reader is typing.
  const noticeNavigation = () => {
    const page = {
      path: location.pathname + /^#!?\/[^?]*/.exec(location.hash),
      query: location.search,
      entry: window.navigation?.currentEntry?.key ?? history.length,
    };
    const changed = (name) => lastPage && page[name] != lastPage[name];
    if (
      changed("path") ||
      (changed("query") && changed("entry") && !document.querySelector("input:focus"))
    ) {
      view = newView();
      for (const placement of placements) {
        placement.movedAt = Date.now();
        placement.readyAt = 0;
        expire(placement);
      }
    }
    lastPage = page;
  };

  // Gives each slot in the document a placement: that of a like slot which has just left, as when
  // a component mounts again, or else a new one.
  const survey = () => {
    const slots = new Set(document.querySelectorAll("[data-adbandit-slot]"));
    for (const placement of placements) {
      const { slot, leftAt, state } = placement;
      if (leftAt) {
        if (Date.now() - leftAt > REMOUNT_MS) {
          clear(placement);
          placements.delete(placement);
        }
      } else if (!slots.delete(slot)) {
        placement.leftAt = Date.now();
        nearness.unobserve(slot);
        unmount(placement);
      } else if (placement.key != keyOf(slot)) expire(placement);
    }
    for (const slot of slots) {
      const key = keyOf(slot);
      const placement = [...placements].find((other) => other.leftAt && other.key == key) ?? {
        key,
        state: "waiting",
        readyAt: 0,
      };
      // A copy of a page, such as Turbo keeps, holds a copy of its ad.
      slot.querySelector("[slot=adbandit]")?.remove();
      if (placement.leftAt) placement.movedAt = Date.now();
      placements.add(Object.assign(placement, { slot, leftAt: 0 }));
      locate(placement);
      if (placement.state == "answered") show(placement);
      else clear(placement);
    }
  };

  const ask = async (batch, shown) => {
    const segment = setting(batch[0].slot, "segment");
    const keywords = setting(batch[0].slot, "keywords")?.split(",", MAX_KEYWORDS);
    const slots = batch.map((placement) => {
      placement.state = "asked";
      placement.key = keyOf(placement.slot);
      placement.readyAt = Math.max(placement.readyAt, Date.now() - 2 * BRAKE_MS) + BRAKE_MS;
      return { slot: nameOf(placement.slot), width: widthOf(placement.slot) };
    });
    busy = true;
    const answer = await new Promise((resolve) => {
      setTimeout(resolve, GIVE_UP_MS);
      post("select/page", { slots, segment, keywords, shown, page: view })
        .then((response) => response.json())
        .then(resolve, resolve);
    });
    batch.forEach((placement, index) => {
      const ad = answer?.ads?.[index];
      // This address is known to work from here, whatever proxy lies between.
      if (ad) ad.click_url = address("click/" + ad.token);
      clear(placement);
      Object.assign(placement, { ad, state: "answered" });
      if (!placement.leftAt) show(placement);
    });
    busy = false;
    update();
  };

  // One request at a time, so that each can name the campaigns of those before it.
  const update = () => {
    noticeNavigation();
    survey();
    const present = [...placements].filter(({ leftAt }) => !leftAt);
    const waiting = present.filter(({ state }) => state == "waiting");
    if (busy || (!document.hidden && waiting.some(({ near }) => near == null))) return;
    const wanted = waiting.filter(({ slot, near }) => near || isEager(slot));
    // Turbo marks the page as busy while it shows a copy that it is about to replace.
    const ready = wanted.filter(
      ({ slot, readyAt }) =>
        readyAt <= Date.now() &&
        !document.prerendering &&
        !slot.closest("html[aria-busy=true]") &&
        (isEager(slot) || isDisplayed(slot)),
    );
    clearTimeout(timer);
    if (ready.length) {
      const batch = ready.filter(({ slot }) => contextOf(slot) == contextOf(ready[0].slot));
      const filled = present.filter(({ state, ad }) => state == "answered" && ad);
      const shown = filled.map(({ ad }) => ad.campaign_id);
      ask(batch.slice(0, SLOTS_PER_REQUEST), shown.slice(-MAX_SHOWN));
    } else if (wanted.length) timer = setTimeout(update, POLL_MS);
  };

  const refresh = (root) => {
    noticeNavigation();
    for (const placement of placements) {
      // A hook that refreshes on each navigation or mount asks for what has been seen to.
      if (Date.now() - placement.movedAt < HOOK_MS) continue;
      if ((root?.contains ? root : document).contains(placement.slot)) expire(placement);
    }
    queueMicrotask(update);
  };

  window.adbandit = { refresh, render };
  new MutationObserver(update).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["slot", "segment", "keywords", "load"].map((name) => "data-adbandit-" + name),
  });
  // The back button revives a page whose tokens may have been used.
  addEventListener("pageshow", (event) => event.persisted && refresh());
  update();
})();
