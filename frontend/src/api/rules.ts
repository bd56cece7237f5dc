import { useQuery } from "@tanstack/react-query";
import { api, body } from "./client";

export function useRules() {
  return useQuery({ queryKey: ["rules"], queryFn: async () => (await body(api.GET("/api/v1/rules"))).items });
}
