import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../backend/tcpwhy/web",
    emptyOutDir: true,
    // One script and one style sheet, because the offline report embeds them.
    chunkSizeWarningLimit: 1000,
    assetsInlineLimit: 0,
    modulePreload: false,
  },
  server: { proxy: { "/api": "http://127.0.0.1:8642" } },
});
