// One file, so that the fixtures are made once.

import "./models/generate.js";
import "./models/encoders.js";
import "./models/loading.js";
import "./models/resuming.js";
import "./models/node.js";
import "./models/hub.js";
import "./models/demo.js";
