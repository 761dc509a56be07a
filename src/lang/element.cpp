#include "lang/element.h"

#include <algorithm>

#include "lang/recorder.h"

namespace weft::lang {
namespace {

Value bits_of(Value real) { return bitcast(real, Type::u32); }
Value real_of(Value bits) { return bitcast(bits, Type::f32); }

// The two f16 conversions follow those of core/half.h, which explains the constants.

Value f16_from_bits(Value half) {
  const Value magnitude = half & 0x7fff;
  const Value subnormal = bits_of(convert(magnitude, Type::f32) * 0x1p-24);
  const Value bias = select(magnitude >= 0x7c00, constant(Type::u32, 224U << 23), 112U << 23);
  const Value widened = select(magnitude < 0x400, subnormal, (magnitude << 13) + bias);
  return real_of(widened | ((half & 0x8000) << 16));
}

Value f16_to_bits(Value real) {
  const Value magnitude = bits_of(real) & 0x7fffffff;
  const Value too_large = select(magnitude > 0x7f800000, constant(Type::u32, 0x7e00), 0x7c00);
  const Value subnormal = bits_of(real_of(magnitude) + 0.5) - (126U << 23);
  const Value normal = (magnitude - ((112U << 23) - 0xfff) + ((magnitude >> 13) & 1)) >> 13;
  const Value finite = select(magnitude < (113U << 23), subnormal, normal);
  const Value half = select(magnitude >= (143U << 23), too_large, finite);
  return half | ((bits_of(real) >> 16) & 0x8000);
}

Value bf16_to_bits(Value real) {
  const Value bits = bits_of(real);
  const Value rounded = bits + 0x7fff + ((bits >> 16) & 1);
  return select((bits & 0x7fffffff) > 0x7f800000, bits | 0x400000, rounded) >> 16;
}

Value decode(Value word, DType dtype, int lane) {
  switch (dtype) {
    case boolean: return ((word >> (8 * lane)) & 0xff) != 0;
    case u8: return (word >> (8 * lane)) & 0xff;
    case i8: return bitcast(word << (24 - 8 * lane), Type::i32) >> 24;
    case bf16: return real_of(lane == 0 ? word << 16 : word & 0xffff0000U);
    default: break;
  }
  if (!features().half_packing && !features().half_unpacking)
    return f16_from_bits(word >> (16 * lane));
  return emit(
      {Op::unpack_half, Type::f32, -1, {word.id, no_id, no_id}, static_cast<uint64_t>(lane)},
      Source::current());
}

Value encode(Value element, DType dtype) {
  if (dtype == f16) return f16_to_bits(element);
  if (dtype == bf16) return bf16_to_bits(element);
  return convert(element, Type::u32) & 0xff;
}

std::optional<Origin> origin_of(Value element, DType dtype) {
  const auto& origins = Recorder::current().origins();
  const auto found = origins.find(element.id);
  if (found == origins.end() || found->second.dtype != dtype) return std::nullopt;
  return found->second;
}

/// The word that `elements` were unpacked from, if they are all of it and in order.
std::optional<Value> common_word(std::span<const Value> elements, DType dtype) {
  const auto first = origin_of(elements[0], dtype);
  if (!first || elements.size() * itemsize(dtype) != 4) return std::nullopt;
  for (size_t lane = 0; lane < elements.size(); ++lane) {
    const auto origin = origin_of(elements[lane], dtype);
    if (!origin || origin->source.id != first->source.id) return std::nullopt;
    if (origin->lane != static_cast<int>(lane)) return std::nullopt;
  }
  return first->source;
}

Value pack_word(std::span<const Value> elements, DType dtype) {
  if (const auto word = common_word(elements, dtype)) return *word;
  // Packing narrows anyway, so an explicit narrowing just before it can go.
  std::vector<Value> wide;
  for (const Value element : elements) {
    const auto origin = origin_of(element, dtype);
    wide.push_back(origin && origin->lane < 0 ? origin->source : element);
  }
  if (dtype == f16 && features().half_packing) {
    const Value high = wide.size() > 1 ? wide[1] : constant(Type::f32, 0);
    return emit({Op::pack_halves, Type::u32, -1, {wide[0].id, high.id, no_id}}, Source::current());
  }
  Value word = constant(Type::u32, 0);
  for (size_t lane = 0; lane < wide.size(); ++lane) {
    word = word | (encode(wide[lane], dtype) << (8 * itemsize(dtype) * lane));
  }
  return word;
}

}  // namespace

Type compute_type(DType dtype) {
  switch (dtype) {
    case boolean: return Type::boolean;
    case u8:
    case u32: return Type::u32;
    case i8:
    case i32: return Type::i32;
    case i64: return Type::i64;
    case f64: return Type::f64;
    default: return Type::f32;
  }
}

Value narrow(Value value, DType dtype) {
  if (itemsize(dtype) >= 4 || dtype == boolean || origin_of(value, dtype)) return value;
  const Value bits = encode(value, dtype);
  const Value narrowed = dtype == f16 ? f16_from_bits(bits) : decode(bits, dtype, 0);
  if (narrowed.id != value.id) Recorder::current().origins()[narrowed.id] = {dtype, value};
  return narrowed;
}

std::vector<Value> unpack(std::span<const Value> words, DType dtype) {
  const int bytes = itemsize(dtype);
  std::vector<Value> elements;
  for (size_t i = 0; i < words.size(); i += bytes == 8 ? 2 : 1) {
    if (bytes == 8) elements.push_back(join(compute_type(dtype), words[i], words[i + 1]));
    if (bytes == 4) elements.push_back(bitcast(words[i], compute_type(dtype)));
    for (int lane = 0; bytes < 4 && lane < 4 / bytes; ++lane) {
      const Value element = decode(words[i], dtype, lane);
      // A constant is shared by all who use that number, so it has no one origin.
      if (!known_bits(element)) Recorder::current().origins()[element.id] = {dtype, words[i], lane};
      elements.push_back(element);
    }
  }
  return elements;
}

std::vector<Value> pack(std::span<const Value> elements, DType dtype) {
  const size_t bytes = itemsize(dtype);
  for (const Value element : elements) constant(compute_type(dtype), element);
  std::vector<Value> words;
  for (size_t i = 0; i < elements.size(); i += std::max<size_t>(1, 4 / bytes)) {
    if (bytes == 8) {
      words.push_back(word(elements[i], 0));
      words.push_back(word(elements[i], 1));
    } else if (bytes == 4) {
      words.push_back(bitcast(elements[i], Type::u32));
    } else {
      const size_t count = std::min(4 / bytes, elements.size() - i);
      words.push_back(pack_word(elements.subspan(i, count), dtype));
    }
  }
  return words;
}

}  // namespace weft::lang
