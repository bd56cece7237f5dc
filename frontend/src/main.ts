import { acceptLoginLink } from "./api/access";
import { prefetchPage } from "./api/prefetch";
import { loadFont } from "./chart/frame";
import "./styles/index.css";

// This file stays small, so that the server is already at work while the browser loads the pages' code.
acceptLoginLink();
prefetchPage();
const [{ showApp }] = await Promise.all([import("./App"), loadFont()]);
showApp();
