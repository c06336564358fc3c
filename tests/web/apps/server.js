import { createElement } from "react";
import { renderToString } from "react-dom/server";
import { createSSRApp } from "vue";
import { renderToString as renderVueToString } from "vue/server-renderer";
import { Rendered as ReactPage } from "./react.jsx";
import { Rendered as VuePage } from "./vue.js";

export const react = () => renderToString(createElement(ReactPage));
export const vue = () => renderVueToString(createSSRApp(VuePage));
