import { Square, SquareCheck } from 'lucide-react';
import { DropdownMenu as Menu } from 'radix-ui';
import type { ReactNode } from 'react';

/** A checkbox item that keeps its menu open. */
export function MenuOption({ children, ...state }: Menu.DropdownMenuCheckboxItemProps): ReactNode {
  return (
    <Menu.CheckboxItem {...state} onSelect={(event) => event.preventDefault()}>
      {state.checked ? <SquareCheck /> : <Square />} {children}
    </Menu.CheckboxItem>
  );
}
