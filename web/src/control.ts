// What `weft.kernel` holds: branches, loops and variables for the functions of `map`.

export {
  break_loop,
  continue_loop,
  Expr,
  loop,
  loop_while,
  Var,
  when,
  type Value,
} from "./kernel.js";
