import { useQuery } from "@tanstack/react-query";
import { api, body } from "./client";

export function useSession() {
  return useQuery({ queryKey: ["session"], queryFn: () => body(api.GET("/api/v1/session")) });
}
