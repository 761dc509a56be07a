#include "lang/debug.h"

#include "lang/recorder.h"

namespace weft::lang {
namespace {

void add_phrase(Phrase phrase, Value value, Source source) {
  std::vector<Phrase>& phrases = Recorder::current().kernel().phrases;
  phrases.push_back(std::move(phrase));
  emit({.op = Op::print, .args = {value.id, no_id, no_id}, .literal = phrases.size() - 1}, source);
}

}  // namespace

void enable_checks() { Recorder::current().kernel().checked = true; }

void print(std::span<const Piece> pieces, Source source) {
  Recorder::current().require(features().debugging, source,
                              "only the CPU can print. Call the kernel on arrays of the device "
                              "'cpu', or remove the print.");
  for (const Piece& piece : pieces) add_phrase({piece.text}, piece.value, source);
  add_phrase({.ends_line = true}, {}, source);
}

}  // namespace weft::lang
