#include "core/os.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>
#include <vector>

#include "weft/error.h"

namespace weft::os {
namespace {

namespace fs = std::filesystem;

struct ScratchFolder {
  ScratchFolder() { fs::create_directory(path); }
  ~ScratchFolder() { fs::remove_all(path); }
  auto entries() const { return std::distance(fs::directory_iterator(path), {}); }

  fs::path path = fs::temp_directory_path() / ("weft os " + std::to_string(std::random_device{}()));
};

std::vector<std::byte> patterned_bytes(size_t count) {
  std::vector<std::byte> bytes(count);
  for (size_t i = 0; i < count; ++i) bytes[i] = static_cast<std::byte>(i % 251);
  return bytes;
}

TEST_CASE_FIXTURE(ScratchFolder, "a written file maps back with the same bytes") {
  for (const size_t count : {100'000, 1, 0}) {
    const auto bytes = patterned_bytes(count);
    write_file_atomically(path / "file", bytes);
    CHECK(std::ranges::equal(MappedFile(path / "file").bytes(), bytes));
    CHECK(entries() == 1);
  }
}

TEST_CASE_FIXTURE(ScratchFolder, "replacing a file leaves its readers the old one") {
  const auto old = patterned_bytes(10'000);
  write_file_atomically(path / "file", old);
  const MappedFile reader(path / "file");
  write_file_atomically(path / "file", patterned_bytes(3));
  CHECK(std::ranges::equal(reader.bytes(), old));
}

TEST_CASE_FIXTURE(ScratchFolder, "a failed write names the file and leaves nothing behind") {
  fs::create_directory(path / "folder");
  CHECK_THROWS_WITH_AS(write_file_atomically(path / "missing" / "file", {}),
                       doctest::Contains("missing"), IoError);
  CHECK_THROWS_AS(write_file_atomically(path / "folder", patterned_bytes(8)), IoError);
  CHECK(entries() == 1);
}

TEST_CASE_FIXTURE(ScratchFolder, "only a file can be mapped") {
  CHECK_THROWS_WITH_AS(MappedFile(path / "absent"), doctest::Contains("absent"), IoError);
  CHECK_THROWS_AS(MappedFile{path}, IoError);
}

TEST_CASE_FIXTURE(ScratchFolder, "releasing loses no data, inside the file or outside it") {
  const auto bytes = patterned_bytes(1 << 20);
  write_file_atomically(path / "file", bytes);
  const MappedFile file(path / "file");
  file.release(file.bytes().subspan(5, 500'000));
  file.release(bytes);
  CHECK(std::ranges::equal(file.bytes(), patterned_bytes(1 << 20)));
  CHECK(std::ranges::equal(bytes, file.bytes()));
}

TEST_CASE_FIXTURE(ScratchFolder, "a file lock has one holder at a time") {
  std::atomic<int> holders = 0;
  std::atomic<int> overlaps = 0;
  const auto take_turns = [&] {
    for (int turn = 0; turn < 20; ++turn) {
      const FileLock lock(path / "lock");
      overlaps += holders++;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      --holders;
    }
  };
  std::thread other(take_turns);
  take_turns();
  other.join();
  CHECK(overlaps == 0);
  CHECK_THROWS_AS(FileLock(path / "missing" / "lock"), IoError);
}

TEST_CASE("a missing library is no error") {
  CHECK_FALSE(SharedLibrary::open("weft-has-no-such-library"));
}

TEST_CASE("the machine describes itself") {
  CHECK(usable_cores() >= 1);
  CHECK(usable_cores() <= static_cast<int>(std::thread::hardware_concurrency()));
  const HostMemory memory = host_memory();
  CHECK(memory.available > 0);
  CHECK(memory.available <= memory.total);
  CHECK_FALSE(processor_name().empty());
}

}  // namespace
}  // namespace weft::os
