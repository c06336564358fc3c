// The same four apps as in vue.js. A test starts one with `start(name)`.
import { StrictMode, useEffect, useState } from "react";
import { createRoot, hydrateRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes, useLocation, useSearchParams } from "react-router";
import AdSlot from "recipe:jsx";

// One slot stays from page to page, and the other is mounted again.
function Articles({ refresh }) {
  const { pathname } = useLocation();
  const number = Number(pathname.slice(1));
  useEffect(() => {
    if (refresh) window.adbandit?.refresh();
  }, [pathname]);
  return (
    <>
      <Link to={`/${number + 1}`}>Next</Link>
      <h2>Article {number}</h2>
      <AdSlot name="top" />
      <Routes>
        <Route path="/:number?" element={<AdSlot key={number} name="side" />} />
      </Routes>
    </>
  );
}

function Search() {
  const [text, setText] = useState("");
  const [, setQuery] = useSearchParams();
  const onChange = ({ target }) => {
    setText(target.value);
    setQuery({ q: target.value });
  };
  return (
    <>
      <input value={text} onChange={onChange} />
      <h2>Results for {text}</h2>
      <AdSlot key={text} name="top" />
    </>
  );
}

function Fallback() {
  const [step, setStep] = useState(0);
  const contents = [<p>Loading</p>, "Text", "More text", null, <b>Bold</b>, <i>Advertise here</i>];
  return (
    <>
      <button onClick={() => setStep(step + 1)}>Step {step}</button>
      <AdSlot name="top">{contents[step]}</AdSlot>
    </>
  );
}

export function Rendered() {
  const [state, setState] = useState("Static");
  useEffect(() => setState("Hydrated"), []);
  return (
    <main>
      <h2>{state}</h2>
      <AdSlot name="top" />
      <AdSlot name="side">Advertise here</AdSlot>
      <AdSlot name="foot">
        <a href="/advertise">Advertise here</a>
      </AdSlot>
    </main>
  );
}

globalThis.start = (name, props) => {
  const container = document.getElementById("app");
  if (name == "Rendered") return void hydrateRoot(container, <Rendered />);
  const App = { Articles, Search, Fallback }[name];
  createRoot(container).render(
    <StrictMode>
      <BrowserRouter>
        <App {...props} />
      </BrowserRouter>
    </StrictMode>,
  );
};
