/* hsdump: heap dumps of Haskell programs. Each header below covers one subject. */
#ifndef HSDUMP_H
#define HSDUMP_H

#include "hsdump/capture.h"
#include "hsdump/census.h"
#include "hsdump/closure.h"
#include "hsdump/dump.h"
#include "hsdump/duplicates.h"
#include "hsdump/error.h"
#include "hsdump/export.h"
#include "hsdump/graph.h"
#include "hsdump/inputs.h"
#include "hsdump/leaks.h"
#include "hsdump/memory.h"
#include "hsdump/report.h"
#include "hsdump/retainers.h"
#include "hsdump/runtime.h"
#include "hsdump/share.h"
#include "hsdump/text.h"
#include "hsdump/thread.h"
#include "hsdump/word.h"

#endif
