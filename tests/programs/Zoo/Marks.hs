-- | One constructor for each way of being held, so that a census counts what each holder keeps.
module Zoo.Marks where

import Control.Exception (evaluate)
import Control.Monad (forM)

data Mark
  = InCaf !Int
  | OnDeepStack !Int
  | InHandler !Int
  | InTVar !Int
  | InTransaction !Int
  | InMVar !Int
  | BeingPut !Int
  | BeingThrown !Int
  | WeakValue !Int
  | InFinalizer !Int
  | InStablePtr !Int
  | StablyNamed !Int
  | InLargeArray !Int
  | InHugeArray !Int
  | InSmallArray !Int
  | InShrunkArray !Int
  | InLargeShrunkArray !Int
  | InPap !Int
  | UnderSelector !Int
  | InInterruptedThunk !Int
  | UnderBlackhole !Int
  | InDueFinalizer !Int
  | OfDeadKey !Int
  | InResurrected !Int
  | -- | Inside a compact region, which a census counts as one object.
    InCompact !Int
  | -- | Unreachable, though it may still lie in the heap.
    Dropped !Int
  | -- | Held by the busy threads, in changing numbers.
    Churn !Int
  deriving (Show)

-- | That many new, evaluated marks.
marks :: (Int -> Mark) -> Int -> IO [Mark]
marks mark count = forM [1 .. count] (evaluate . mark)
{-# NOINLINE marks #-}

-- | A use that the optimiser cannot see through.
use :: a -> IO ()
use value = value `seq` pure ()
{-# NOINLINE use #-}
