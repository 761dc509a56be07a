// Runs a model that weft.export saved, with no Python and none of the model's code.
//
//   run_exported MODEL INPUTS.safetensors OUTPUTS.safetensors
//
// The inputs are found by their names. WEFT_DEVICE chooses the device.

#include <weft/weft.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: run_exported MODEL INPUTS.safetensors OUTPUTS.safetensors\n";
    return 2;
  }
  const weft::ExportedFunction model = weft::load_exported(argv[1]);
  for (const weft::ExportSignature& signature : model.signatures()) {
    std::cout << weft::to_string(signature) << '\n';
  }
  weft::save_safetensors(argv[3], model.run(weft::load_safetensors(argv[2])));
} catch (const weft::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
