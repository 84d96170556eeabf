-- | The protocol of a benchmark's program, as in Accounts.hs.
module Ready (holdAndReport) where

import Control.Concurrent (threadDelay)
import Control.Monad (forever)
import Foreign.StablePtr (newStablePtr)
import GHC.Clock (getMonotonicTime)
import GHC.Stats (GCDetails (..), RTSStats (..), getRTSStats)
import System.IO (hFlush, stdout)
import System.Mem (performMajorGC)
import Text.Printf (printf)

-- | Keeps the value alive, times a major collection, and idles.
holdAndReport :: a -> IO b
holdAndReport value = do
  _ <- newStablePtr value
  performMajorGC >> performMajorGC
  start <- getMonotonicTime
  performMajorGC
  end <- getMonotonicTime
  live <- gcdetails_live_bytes . gc <$> getRTSStats
  printf "READY live=%d major_gc=%.4f\n" live (end - start)
  hFlush stdout
  forever (threadDelay 1000000)
