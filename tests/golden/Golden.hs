{-# OPTIONS_GHC -fno-full-laziness #-}

-- | The heap of the golden dumps. Prints "READY" once it is built, and ends with its stdin.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.Array.IO (IOArray, IOUArray, newArray, newListArray)
import Data.IORef
import Data.Word (Word16)
import Foreign (newStablePtr)
import GHC.Compact (compact)
import GHC.Conc
import System.IO
import System.Mem (performMajorGC)
import System.Mem.Weak (mkWeak)

data Item = InList !Int | InCaf !Int | InArray !Int | InRegion !Int | InWeak !Int | OnStack !Int

data Needle = Needle !Int !Double String

newtype Box = Box (IORef (Maybe Needle))

items :: (Int -> Item) -> Int -> [Item]
items make count = foldr (\i rest -> let item = make (1000 + i) in item `seq` rest `seq` item : rest) [] [1 .. count]
{-# NOINLINE items #-}

constant :: [Item]
constant = items InCaf 200
{-# NOINLINE constant #-}

keep :: a -> IO ()
keep value = evaluate value >>= void . newStablePtr
{-# NOINLINE keep #-}

-- | Leaves a frame for each item, and waits.
descend :: MVar () -> [Item] -> IO ()
descend gate = foldr (\item deeper -> deeper >> keep item) (takeMVar gate)
{-# NOINLINE descend #-}

start :: String -> IO () -> IO ()
start label action = do
  thread <- forkIO action
  labelThread thread label
  let await = threadStatus thread >>= \status -> when (status == ThreadRunning) (yield >> await)
  await

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  count <- readLn
  keep (items InList count)
  keep constant
  keep (Just (length (items InList (count + 1)))) -- stays a thunk
  keep =<< (newListArray (1, 30) (items InArray 30) :: IO (IOArray Int Item))
  -- Larger than a chunk of the file.
  keep =<< (newArray (1, 1500000) 0x4142 :: IO (IOUArray Int Word16))
  keep =<< compact (items InRegion 50)
  needle <- evaluate (Needle (count * 7) 2.5 (let text = show count in length text `seq` text))
  box <- newIORef (Just needle)
  keep (Box box)
  _ <- evaluate (items InWeak 7) >>= \held -> mkWeak box held Nothing
  gate <- newEmptyMVar
  flag <- newTVarIO False
  keep (gate, flag)
  evaluate (items OnStack 400) >>= start "deep" . descend gate
  replicateM_ 3 (start "waiter" (readMVar gate))
  start "transaction" (atomically (readTVar flag >>= \set -> unless set retry))
  performMajorGC
  putStrLn "READY"
  void isEOF
