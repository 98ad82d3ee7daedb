#pragma once

#include "bindings/python.h"
#include "core/survey.h"

namespace tfrkit {

void BindGathered(nb::module_& module, nb::class_<Tally>& tally);

}  // namespace tfrkit
