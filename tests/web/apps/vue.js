// The same four apps as in react.jsx. A test starts one with `start(name)`.
import { createApp, createSSRApp, h, onMounted, ref } from "vue";
import { RouterLink, RouterView, createRouter, createWebHistory } from "vue-router";
import { useRoute, useRouter } from "vue-router";
import AdSlot from "recipe:vue";

// One slot stays from page to page, and the other is mounted again.
const Articles = {
  props: ["refresh"],
  setup(props) {
    const route = useRoute();
    if (props.refresh) useRouter().afterEach(() => window.adbandit?.refresh());
    return () => {
      const number = Number(route.path.slice(1));
      return [
        h(RouterLink, { to: `/${number + 1}` }, () => "Next"),
        h("h2", `Article ${number}`),
        h(AdSlot, { name: "top" }),
        h(AdSlot, { name: "side", key: number }),
      ];
    };
  },
};

const Search = {
  setup() {
    const text = ref("");
    const router = useRouter();
    const onInput = ({ target }) => {
      text.value = target.value;
      router.push({ query: { q: target.value } });
    };
    return () => [
      h("input", { value: text.value, onInput }),
      h("h2", `Results for ${text.value}`),
      h(AdSlot, { name: "top", key: text.value }),
    ];
  },
};

const Fallback = {
  setup() {
    const step = ref(0);
    const contents = () => [
      h("p", "Loading"),
      "Text",
      "More text",
      null,
      h("b", "Bold"),
      h("i", "Advertise here"),
    ];
    return () => [
      h("button", { onClick: () => step.value++ }, `Step ${step.value}`),
      h(AdSlot, { name: "top" }, () => contents()[step.value]),
    ];
  },
};

export const Rendered = {
  setup() {
    const state = ref("Static");
    onMounted(() => (state.value = "Hydrated"));
    return () =>
      h("main", [
        h("h2", state.value),
        h(AdSlot, { name: "top" }),
        h("div", { "data-adbandit-slot": "side" }, "Advertise here"),
        h(AdSlot, { name: "foot" }, () => h("a", { href: "/advertise" }, "Advertise here")),
      ]);
  },
};

globalThis.start = (name, props) => {
  if (name == "Rendered") return void createSSRApp(Rendered).mount("#app");
  const component = { Articles, Search, Fallback }[name];
  const routes = [{ path: "/:number?", component, props: () => props }];
  createApp(RouterView)
    .use(createRouter({ history: createWebHistory(), routes }))
    .mount("#app");
};
