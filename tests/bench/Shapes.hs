-- | Heaps of one extreme shape each, and a loop whose speed shows what a dump costs the program.
--
-- > Shapes list|array|bytes|threads|stack|work|spin SIZE
module Main (main) where

import Control.Concurrent (forkIO, newEmptyMVar, takeMVar, threadDelay)
import Control.Exception (evaluate)
import Control.Monad (forM_, replicateM)
import Data.Array.IO (IOArray, IOUArray, newArray, writeArray)
import Data.List (foldl')
import qualified Data.Map.Strict as Map
import Data.Word (Word64)
import GHC.Clock (getMonotonicTime)
import Ready (holdAndReport)
import System.Environment (getArgs)
import System.Exit (die)
import System.IO (hFlush, stdout)
import System.Mem (performMajorGC)

-- | Two words of stack for each level.
descend :: IO Int -> Int -> IO Int
descend bottom 0 = bottom
descend bottom depth = descend bottom (depth - 1) >>= \below -> evaluate (below * 31 + depth)
{-# NOINLINE descend #-}

-- | Replaces values all over a map, so that old objects die and major collections follow.
churn :: Int -> Map.Map Int String -> Int -> Map.Map Int String
churn size table step = foldl' replace table [step * 5000 .. step * 5000 + 4999]
  where
    replace m i = let text = show i in length text `seq` Map.insert (i * 7919 `mod` size) text m

timed :: IO a -> IO (a, Double)
timed action = do
  start <- getMonotonicTime
  result <- action
  end <- getMonotonicTime
  pure (result, end - start)

-- | For each line of input, prints the seconds that some work takes, and then a major collection.
work :: Int -> Map.Map Int String -> IO ()
work size table = do
  _ <- getLine
  (next, working) <- timed (evaluate (foldl' (churn size) table [0 .. 19]))
  ((), collecting) <- timed performMajorGC
  putStrLn (unwords ["TIMES", show working, show collecting]) >> hFlush stdout
  work size next

build :: String -> Int -> IO ()
build "list" size = let cells = [1 .. size] in evaluate (foldl' (+) 0 cells) >> holdAndReport cells
build "array" size = do
  array <- newArray (1, size) 0 :: IO (IOArray Int Int)
  forM_ [1 .. size] $ \i -> writeArray array i $! i
  holdAndReport array
build "bytes" size = do
  array <- newArray (1, size `div` 8) 0 :: IO (IOUArray Int Word64)
  forM_ [1 .. size `div` 8] $ \i -> writeArray array i (fromIntegral (i `mod` 1021))
  holdAndReport array
build "threads" size = do
  gates <- replicateM size newEmptyMVar
  forM_ gates $ \gate -> forkIO (takeMVar gate >>= putStrLn)
  threadDelay 200000
  holdAndReport gates
build "stack" size = descend (holdAndReport ()) (size `div` 16) >>= print
build "work" size = do
  table <- evaluate (foldl' (churn size) Map.empty [0 .. size `div` 5000])
  performMajorGC >> putStrLn "READY to work" >> hFlush stdout
  work size table
build "spin" size = print (Map.size (foldl' (churn size) Map.empty [0 .. 40]))
build shape _ = die ("no shape " ++ shape)

main :: IO ()
main = getArgs >>= run
  where
    run [shape, size] = build shape (read size)
    run _ = die "usage: Shapes SHAPE SIZE"
