import react from "@vitejs/plugin-react";
import { type BuildEnvironmentOptions, defineConfig } from "vite";

const pages: BuildEnvironmentOptions = {
  outDir: "../backend/tcpwhy/web",
  assetsInlineLimit: 0,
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

export default defineConfig(({ mode }) => ({
  plugins: [react()],
  build: { emptyOutDir: true, ...(mode === "report" ? report : pages) },
  server: { proxy: { "/api": "http://127.0.0.1:8642" } },
}));
