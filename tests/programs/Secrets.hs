{-# LANGUAGE MagicHash #-}

-- | Holds each of its arguments in another form, prints "READY", and waits for stdin to end.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.ByteString.Char8 (ByteString)
import qualified Data.ByteString.Char8 as Bytes
import Data.Char (ord)
import Data.Text (Text)
import qualified Data.Text as Text
import Foreign (newStablePtr)
import GHC.Conc (labelThread)
import GHC.Exts
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

-- | The long name leaves room for a test to write another over it.
data Secrets = SecretsUnderANameThatIsLongEnoughForATestToWriteAnyOtherOverIt String [Int] !Text !ByteString !Int !Double [ByteString]

-- | The number stays in a slot of the stack for as long as the thread waits.
holdOnStack :: MVar () -> MVar () -> Int# -> IO ()
holdOnStack started never number = putMVar started () >> takeMVar never >> print (I# number)
{-# NOINLINE holdOnStack #-}

main :: IO ()
main = do
  [string, codes, text, bytes, label, int, double, slot] <- getArgs
  let smallInts = map ord codes
      manyChunks = Bytes.concat (replicate 300000 (Bytes.pack bytes))
  _ <- evaluate (sum (map ord string) + sum smallInts + Bytes.length manyChunks)
  _ <- newStablePtr $! SecretsUnderANameThatIsLongEnoughForATestToWriteAnyOtherOverIt string smallInts (Text.pack text) (Bytes.pack bytes) (read int) (read double) [manyChunks]
  started <- newEmptyMVar
  never <- newEmptyMVar
  _ <- newStablePtr never
  thread <- case read slot of I# number -> forkIO (holdOnStack started never number)
  labelThread thread label
  takeMVar started
  replicateM_ 2 performMajorGC
  putStrLn "READY" >> hFlush stdout
  void isEOF
