import react from "@vitejs/plugin-react";
import { type BuildEnvironmentOptions, defineConfig, type Plugin } from "vite";

const pages: BuildEnvironmentOptions = {
  outDir: "../backend/tcpwhy/web",
  modulePreload: { polyfill: false },
};

/** One script and one style sheet with the font inside it, for the offline report to embed. */
const report: BuildEnvironmentOptions = {
  outDir: "../backend/tcpwhy/web/report",
  assetsDir: "",
  assetsInlineLimit: Infinity,
  modulePreload: false,
  rolldownOptions: { input: "src/report.tsx" },
};

/** The first script imports the pages only when its requests are out. They should be there by then. */
const preloadPages: Plugin = {
  name: "preload-pages",
  transformIndexHtml: (_, { bundle = {} }) =>
    Object.values(bundle)
      .filter(({ name }) => name === "App")
      .map(({ fileName }) => ({
        tag: "link",
        attrs: { rel: "modulepreload", crossorigin: true, fetchpriority: "low", href: `/${fileName}` },
        injectTo: "head",
      })),
};

export default defineConfig(({ mode }) => ({
  plugins: [react(), preloadPages],
  build: { emptyOutDir: true, ...(mode === "report" ? report : pages) },
  server: { proxy: { "/api": "http://127.0.0.1:8642" } },
}));
