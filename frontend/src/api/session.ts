import { queryOptions, useQuery } from "@tanstack/react-query";
import { api, body } from "./client";

export const sessionQuery = queryOptions({ queryKey: ["session"], queryFn: () => body(api.GET("/api/v1/session")) });

export const useSession = () => useQuery(sessionQuery);
