{-# LANGUAGE CApiFFI #-}

-- | A program that would notice being disturbed: it counts SIGCHLDs, waits for any child, and
-- keeps output in buffers. Holds a list of as many Ints as its argument says, prints "READY", and
-- answers each line of stdin with one line: see 'obey'.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Data.List (foldl')
import Foreign
import Foreign.C
import System.Environment (getArgs)
import System.Exit
import System.IO
import System.Posix

foreign import capi unsafe "unistd.h read" readWithoutSafePoint :: CInt -> Ptr () -> CSize -> IO CSsize

foreign import capi unsafe "stdio.h puts" putsBuffered :: CString -> IO CInt

foreign import ccall "malloc_stats" mallocStats :: IO ()

foreign import capi "sys/mman.h mmap" mmap :: Ptr () -> CSize -> CInt -> CInt -> Fd -> COff -> IO (Ptr ())

foreign import capi "sys/mman.h value PROT_WRITE" protWrite :: CInt

foreign import capi "sys/mman.h value PROT_READ" protRead :: CInt

foreign import capi "sys/mman.h value MAP_PRIVATE" mapPrivate :: CInt

data Host = Host {ballast :: IORef [Int], childSignals :: IORef Int}

anyChild :: Bool -> IO String
anyChild block = either describe (maybe "running" (show . snd)) <$> try (getAnyProcessStatus block False)
  where
    describe :: IOException -> String
    describe _ = "none"

obey :: Host -> String -> IO String
obey host "sum" = show . foldl' (+) 0 <$> readIORef (ballast host)
obey host "children" = do
  signals <- readIORef (childSignals host)
  child <- anyChild False
  pure ("signals=" ++ show signals ++ " child=" ++ child)
obey _ "fork" = forkProcess (exitImmediately (ExitFailure 7)) >> anyChild True
obey host "daemon" = do
  _ <- forkProcess (getProcessID >>= \pid -> putStrLn ("daemon=" ++ show pid) >> serve host)
  anyChild True
obey _ "close" = "ok" <$ closeFd 7
obey _ "buffer" = do
  hSetBuffering stderr (BlockBuffering Nothing)
  hPutStrLn stderr "buffered by Haskell"
  "ok" <$ withCString "buffered by C" putsBuffered
obey _ "handler" = "ok" <$ installHandler sigUSR2 (Catch (putStrLn "own handler")) Nothing
obey _ "block" = do
  putStrLn "blocking"
  show <$> allocaBytes 1 (\buffer -> readWithoutSafePoint 0 buffer 1)
obey _ "busy" = "ok" <$ forkIO (forM_ [1 :: Int ..] (\i -> evaluate (length (show i)) >> yield))
obey _ "malloc" = "ok" <$ mallocStats
obey _ "overmap" = do
  writeFile "short" "x"
  file <- openFile "short" ReadMode >>= handleToFd
  start <- mmap nullPtr 1000000 (protRead .|. protWrite) mapPrivate file 0
  pure . castCCharToChar <$> peek (castPtr start)
obey _ "exit" = exitWith (ExitFailure 42)
obey _ other = fail ("unknown command: " ++ other)

serve :: Host -> IO ()
serve host = isEOF >>= \end -> unless end (getLine >>= obey host >>= putStrLn >> serve host)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [count] <- map read <$> getArgs
  host <- Host <$> newIORef [1 .. count] <*> newIORef 0
  _ <- setStoppedChildFlag False -- the tests stop the writer, and the kernel would report that
  _ <- installHandler sigCHLD (Catch (modifyIORef' (childSignals host) (+ 1))) Nothing
  _ <- obey host "sum" >>= evaluate . length
  putStrLn "READY"
  serve host
