-- | Holds closures and threads of every kind, and says what they are.
--
-- With "closures" it prints what ghc-heap and 'show' make of its values, by address. Run it with a
-- nursery large enough for no collection to move them afterwards. With "threads" it prints the ids
-- of threads in known states. Then it prints READY and waits for its input to end.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (forM_, replicateM_, void)
import Foreign.StablePtr (newStablePtr)
import Objects.Oracle
import Objects.Samples
import Objects.Threads
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

settle :: IO ()
settle = replicateM_ 3 performMajorGC

closures :: IO ()
closures = do
  values <- shownValues
  named <- samples
  clone <- cloneBusyStack
  _ <- newStablePtr (values, named, clone)
  garbage <- dropped >>= evaluate
  mapM_ evaluate (map fst values ++ map snd named)
  settle
  mapM_ (uncurry (report "value")) values
  forM_ named $ \(label, box) -> report ("at " ++ label) box ""
  report "at dropped" garbage ""
  describeAll (map snd named)
  describeClone clone

main :: IO ()
main = do
  hSetEncoding stdout utf8
  arguments <- getArgs
  if arguments == ["threads"] then startThreads >> settle else closures
  putStrLn "READY"
  hFlush stdout
  void isEOF
