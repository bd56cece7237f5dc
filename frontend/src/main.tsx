import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { acceptLoginLink } from "./api/access";
import { queries } from "./api/client";
import { font } from "./chart/frame";
import { ReportPage } from "./pages/ReportPage";
import "./styles/index.css";

const root = document.getElementById("root");
const embedded = document.getElementById("report")?.textContent;

acceptLoginLink();
// A canvas does not paint itself again when its font arrives.
await Promise.allSettled([document.fonts.load(font(12))]);
if (root) {
  createRoot(root).render(
    <StrictMode>
      <QueryClientProvider client={queries}>
        {embedded ? <ReportPage data={JSON.parse(embedded)} /> : <App />}
      </QueryClientProvider>
    </StrictMode>,
  );
}
