import type { ReactNode } from "react";

/** Unlike a form with an action, it keeps what was typed when the server refuses it. */
export function Form({ onSubmit, children }: { onSubmit(form: FormData): void; children: ReactNode }) {
  return (
    <form
      className="flow"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(new FormData(event.currentTarget));
      }}
    >
      {children}
    </form>
  );
}
