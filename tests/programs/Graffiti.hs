-- | A heap whose texts the tests overwrite with awkward ones: a constructor's name, which they
-- patch in a copy of the executable, and a thread's label, which is the first line of stdin.
-- It also holds one large byte array, of known bytes. Prints "READY" and waits for stdin to end.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString as B
import Foreign (newStablePtr)
import GHC.Conc (labelThread)
import System.IO

data Wall = Bare | RoomForANameThatNoHaskellCompilerWouldEverAcceptInSource !Int !Wall

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  hSetEncoding stdin utf8
  label <- getLine
  wall <- evaluate (foldr RoomForANameThatNoHaskellCompilerWouldEverAcceptInSource Bare [1 .. 50000])
  bytes <- evaluate (fst (B.unfoldrN 100003 (\i -> Just (fromIntegral (i `mod` 251), i + 1)) (0 :: Int)))
  gate <- newEmptyMVar
  thread <- forkIO (takeMVar gate)
  labelThread thread label
  _ <- newStablePtr (wall, bytes, gate)
  yield
  putStrLn "READY"
  void isEOF
