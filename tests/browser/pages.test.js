// The report and the playground, as a user meets them.

import "./report.js";
import "./playground.js";
